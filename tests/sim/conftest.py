# SPDX-License-Identifier: MIT
import pytest

from drm_user import machine


@pytest.fixture
def sim():
    with machine("--chip", "vega10") as simulator:
        yield simulator
