"""The command line. The names here are the public toolkit for plugins' commands."""

lazy from fxplugins.cli.console import print_message, print_table, print_warning, report_failures, show_progress
lazy from fxplugins.cli.options import (
    ChannelOption,
    CostRatioOption,
    FastOption,
    MinDurationOption,
    OnlyOption,
    OutputOption,
    PackOption,
    PacksOption,
    TrackOption,
    analyse_input,
    choose_writer,
    create_detector,
    get_registry,
    write_output,
)

__all__ = [
    "ChannelOption",
    "CostRatioOption",
    "FastOption",
    "MinDurationOption",
    "OnlyOption",
    "OutputOption",
    "PackOption",
    "PacksOption",
    "TrackOption",
    "analyse_input",
    "choose_writer",
    "create_detector",
    "get_registry",
    "print_message",
    "print_table",
    "print_warning",
    "report_failures",
    "show_progress",
    "write_output",
]
