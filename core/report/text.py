"""Users' text, made fit for files that are XML inside."""

import re

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_safe(text: str) -> str:
    """Without the control characters that no XML file may hold, even escaped."""
    return _NOT_IN_XML.sub("", text)
