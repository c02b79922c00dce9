from xml.etree import ElementTree

import pytest

from fxplugins import Event, LabelError
from fxplugins.formats.elan import render_elan
from helpers.labels import build_result

DOCUMENT = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER TIME_UNITS="milliseconds"><MEDIA_DESCRIPTOR MEDIA_URL="file:///a.wav" TIME_ORIGIN="0"/></HEADER>
<TIME_ORDER><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="12500"/><TIME_SLOT TIME_SLOT_ID="ts2"/>
<TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="16500"/></TIME_ORDER>
<TIER TIER_ID="laughter"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts3"><ANNOTATION_VALUE/>
</ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="parts" PARENT_REF="laughter"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>rise</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="ts2" TIME_SLOT_REF2="ts3">
<ANNOTATION_VALUE>fall</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="level" PARENT_REF="laughter"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="a4" ANNOTATION_REF="a1">
<ANNOTATION_VALUE>loud</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""


def test_blank_subdivided_and_dependent_annotations_are_read(read_content):
    expected = [(12.5, 14.5, "rise"), (12.5, 16.5, "laughter"), (12.5, 16.5, "loud"), (14.5, 16.5, "fall")]
    assert read_content(DOCUMENT, "a.eaf") == expected


def test_time_origin_shifts_to_the_media_timeline(read_content):
    assert read_content(DOCUMENT.replace('ORIGIN="0"', 'ORIGIN="2000"'), "a.eaf")[0] == (14.5, 16.5, "rise")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DOCUMENT.replace("milliseconds", "PAL-frames"), "'PAL-frames'"),
        (DOCUMENT[:-30], "truncated or invalid ELAN file"),
        (DOCUMENT.replace("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>'), "declares entities"),
    ],
)
def test_unsupported_file_is_refused(read_content, text, message):
    with pytest.raises(LabelError, match=message):
        read_content(text, "a.eaf")


def test_output_links_the_recording_and_has_no_overlap_within_a_tier():
    events = [Event(0, 2, "a"), Event(1, 3, "a"), Event(5, 6, "a 2")]
    root = ElementTree.fromstring(render_elan(build_result(events, "/media/my show.wav", labels=["b"])))
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL") == "file:///media/my%20show.wav"
    assert {tier.get("TIER_ID"): len(tier) for tier in root.iter("TIER")} == {"b": 0, "a": 1, "a 2": 1, "a 2+": 1}
    assert sorted(int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")) == [0, 1000, 2000, 3000, 5000, 6000]
