"""Synthetic links and traffic. workload.hpp makes the same links."""

import string

import numpy

USER_AGENT = ("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
              "Chrome/126.0.0.0 Safari/537.36")
_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase


def code_of(number: int) -> str:
    """Seven base62 characters, different for each number below 62^7."""
    scrambled = (number + 1) * 2_654_435_761
    code = ""
    for _ in range(7):
        scrambled, digit = divmod(scrambled, 62)
        code += _DIGITS[digit]
    return code


def target_of(code: str) -> str:
    return f"https://example.com/{code}/".ljust(100, "x")


def zipf(links: int, requests: int, exponent: float = 1.0, seed: int = 1) -> list[int]:
    """Link numbers, of which 0 is the most popular."""
    bounds = numpy.cumsum(numpy.arange(1, links + 1, dtype=float) ** -exponent)
    draws = numpy.random.default_rng(seed).random(requests) * bounds[-1]
    numbers: list[int] = numpy.searchsorted(bounds, draws).tolist()
    return numbers
