# SPDX-License-Identifier: MIT
from made_up import *  # noqa: F401, F403
from made_up import MadeUpCapture as Scene  # noqa: F401
