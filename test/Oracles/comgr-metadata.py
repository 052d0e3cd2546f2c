# RUN: %python %s
# REQUIRES: comgr
"""AMD's library reads the metadata, and finds the figures that kiln reports."""

import comgr
from kilntest import WORKLOADS, by_name, case, compiled, read

FIELDS = {
    "registers": ".vgpr_count",
    "sgprs": ".sgpr_count",
    "spilled_vgprs": ".vgpr_spill_count",
    "shared_bytes": ".group_segment_fixed_size",
    "stack_bytes": ".private_segment_fixed_size",
    "wave_size": ".wavefront_size",
}


@case
def workloads():
    for name, target, *options in (
        ("tiny", "gfx90a:xnack-", "--code-object-version=4"),
        ("medium", "gfx942", "--code-object-version=5"),
        ("large", "gfx1100"),
        ("many64", "gfx90a", "--split"),
    ):
        module = compiled(WORKLOADS / f"{name}.amd.ll", "-t", target, *options, "-o", "k.hsaco")
        metadata = comgr.metadata(read("k.hsaco"))
        assert str(metadata["amdhsa.target"]) == f"amdgcn-amd-amdhsa--{target}"
        theirs = {str(kernel[".name"]): kernel for kernel in metadata["amdhsa.kernels"]}
        assert theirs.keys() == by_name(module).keys()
        for kernel in module["kernels"]:
            for ours, key in FIELDS.items():
                assert str(kernel[ours]) == str(theirs[kernel["name"]][key]), (name, ours)
