"""What tests of every part share."""

import os

import pytest


def require(condition, reason):
    """Skip a test that lacks a program, except in CI, which has to have them all."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
