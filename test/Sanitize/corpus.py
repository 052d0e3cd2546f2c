# RUN: %python %s
# REQUIRES: corpus
"""The Triton kernels that kiln optimises itself draw no finding. Corpus/ has the finished ones."""

import corpus_launches
import kiln
from kilntest import CORPUS, case


@case
def unoptimised_ir():
    folders = ("triton-3.6", "large", "training")
    sources = sorted(one for folder in folders for one in CORPUS.glob(f"{folder}/*/*.ll"))
    assert len(sources) >= 80
    for source in sources:
        device = kiln.Device(f"emu:{source.parent.name}", sanitize=True, timeout=60)
        corpus_launches.launch(device.load(source))
        assert not device.findings, source
