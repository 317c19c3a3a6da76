import pytest

from amaranth_ecc.bench.record import Record


@pytest.fixture
def make_record():
    def make(**changes):
        fields = {
            "design": "montgomery",
            "kind": "multiplier",
            "curve": "secp256r1",
            "bits": 256,
            "device": "ecp5-85f",
            "status": "ok",
            "luts": 1000,
            "ffs": 800,
            "dsps": 0,
            "brams": 0,
            "slices": 600,
            "cycles": 250,
            "interval": 250,
            "seed_fmax_mhz": [50.0],
        }
        return Record(**{**fields, **changes})

    return make
