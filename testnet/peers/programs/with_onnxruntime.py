"""`with_onnxruntime.py MODEL TOKENIZER` embeds each line of its input, a JSON list of texts.

It answers with a line that has their vectors, as 32-bit floats in base64.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import base64
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation

onnxruntime.disable_telemetry_events()
# One text on each core, with no padding, was faster than batches over all cores.
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
settings = Tokenizer.from_file(sys.argv[2])
# As in node/models/src/local.rs.
settings.padding, settings.truncation = None, Truncation(max_length=256)
tokenizer = settings.compile()


def embed(text: str) -> Any:
    ids = numpy.array([tokenizer.encode(text).ids], dtype=numpy.int64)
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return session.run(None, inputs)[0][0].mean(axis=0)


with ThreadPoolExecutor(os.cpu_count()) as pool:
    for line in sys.stdin:
        vectors = numpy.stack(list(pool.map(embed, json.loads(line))))
        print(base64.b64encode(vectors.tobytes()).decode(), flush=True)
