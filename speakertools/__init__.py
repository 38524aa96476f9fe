"""Speaker identification in the style of Kaldi recipes."""

import os

__version__ = "0.1.0"

# Left alone, onnxruntime writes a device id and queues reports for Microsoft as it starts, and huggingface_hub reports
# on the user's tools. Each reads its switch once, so both are set before any module of ours can import them.
for _switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ[_switch] = os.environ.get(_switch) or "1"
