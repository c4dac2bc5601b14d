"""Reading back what TensorBoard's and Weights & Biases' callbacks wrote, with no server."""

import json
import struct
from collections import defaultdict
from pathlib import Path

_BLOCK, _HEADER = 2**15, 7
_ENDS_A_RECORD = (1, 4)


def tensorboard_series(folder):
    """For each tag, its values by step. A histogram stands as its sum."""
    from tensorboardX.proto.event_pb2 import Event

    series = defaultdict(dict)
    for file in sorted(Path(folder).glob("log/*/events.out.tfevents.*")):
        content = file.read_bytes()
        while content:
            [size] = struct.unpack_from("<Q", content)
            event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
            for value in event.summary.value:
                series[value.tag][event.step] = value.simple_value or value.histo.sum
    return dict(series)


def wandb_records(folder):
    """Of all its offline runs, by kind. The files are in LevelDB's log format."""
    from wandb.proto.wandb_internal_pb2 import Record

    records = defaultdict(list)
    for file in sorted(Path(folder).glob("wandb/offline-run-*/*.wandb")):
        content, at, pending = file.read_bytes(), _HEADER, b""
        while at + _HEADER <= len(content):
            _, size, part = struct.unpack_from("<IHB", content, at)
            pending += content[at + _HEADER : (at := at + _HEADER + size)]
            if part in _ENDS_A_RECORD:
                record, pending = Record.FromString(pending), b""
                kind = record.WhichOneof("record_type")
                records[kind].append(getattr(record, kind))
            if -at % _BLOCK < _HEADER:
                at += -at % _BLOCK
    return records


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
