"""Running FFmpeg's video filters on frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby

import av
from av.filter import Graph


def create_filter_graph(template: av.VideoFrame, filters: Iterable[str]) -> Graph:
    """Return a chain of `filters`, each `name` or `name=options`, for frames with the format of `template`."""
    graph = Graph()
    source = graph.add(
        "buffer",
        video_size=f"{template.width}x{template.height}",
        pix_fmt=template.format.name,
        time_base=str(Fraction(1, av.time_base)),
        colorspace=str(int(template.colorspace)),
        range=str(int(template.color_range)),
    )
    nodes = [graph.add(name, options or None) for name, _, options in (text.partition("=") for text in filters)]
    graph.link_nodes(source, *nodes, graph.add("buffersink")).configure()
    return graph


def get_frame_format(frame: av.VideoFrame) -> tuple[object, ...]:
    """Return the properties that must be equal in all frames of one filter graph."""
    return frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range


def deinterlace_frames[T](items: Iterable[tuple[av.VideoFrame, T]]) -> Iterator[tuple[av.VideoFrame, T]]:
    """Replace each frame that is flagged as interlaced with its first field, interpolated to full height."""
    for _, group in groupby(items, lambda item: get_frame_format(item[0])):
        graph = None
        pending: deque[T] = deque()
        for index, (frame, details) in enumerate(group):
            if graph is None and not frame.interlaced_frame:
                yield frame, details
                continue
            graph = graph or create_filter_graph(frame, ["bwdif=mode=send_frame:deint=interlaced"])
            frame.pts = index
            graph.vpush(frame)
            pending.append(details)
            yield from _pull_frames(graph, pending)
        if graph:
            graph.vpush(None)
            yield from _pull_frames(graph, pending)


def _pull_frames[T](graph: Graph, pending: deque[T]) -> Iterator[tuple[av.VideoFrame, T]]:
    while pending:
        try:
            frame = graph.vpull()
        except BlockingIOError, EOFError:
            return
        yield frame, pending.popleft()
