"""GPX tracks, as a table of times and positions."""

import pyarrow as pa
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from ...errors import InputError
from ..readers.files import AnyPath, open_file, plain_name
from .table import Table, arrow_table

_MAX_FILE_BYTES = 1 << 28


def open_gpx(file: AnyPath) -> Table:
    """Each track is a trip. Routes and waypoints are plans, not recordings."""
    stem = plain_name(file).stem
    points: list[tuple[str | None, float, float, str]] = []
    tracks = 1
    with open_file(file, _MAX_FILE_BYTES) as stream:
        try:
            for _, element in iterparse(stream):
                tag = element.tag.rpartition("}")[2]
                if tag == "trkpt":
                    time = element.findtext("{*}time", "").strip() or None
                    position = float(element.attrib["lat"]), float(element.attrib["lon"])
                    points.append((time, *position, f"{stem}/{tracks}"))
                    element.clear()
                tracks += tag == "trk"
        except DefusedXmlException:
            raise InputError(f"{file}: declares XML entities, which GPX does not use") from None
        except ParseError as error:
            raise InputError(f"{file}: is not GPX, or is cut short ({error})") from None
        except (LookupError, ValueError):  # their messages would quote a position
            raise InputError(
                f"{file}: track point {len(points) + 1} has no plain numbers for lat and lon, "
                "or the file's encoding is unknown"
            ) from None
    if not any(time for time, *_ in points):
        raise InputError(f"{file}: has no track points with times, so it is not a recording")
    headers = ["time", "latitude", "longitude"] + ["trip"] * (points[0][-1] != points[-1][-1])
    columns = [pa.chunked_array([cells]) for cells in zip(*points, strict=True)]
    return arrow_table(str(file), stem, headers, columns[: len(headers)])
