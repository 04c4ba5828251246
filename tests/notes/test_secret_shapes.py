import pytest

from onward.base.secrets import find_secrets

TAIL = "7" + "Zq" * 12
TOKENS = [
    *(f"gh{letter}_" for letter in "pousr"),
    *(f"xox{letter}-" for letter in "abeprs"),
    *("github_pat_", "glpat-", "npm_", "hf_", "pypi-"),
]
NAMES = [
    "PASSWORD",
    "passwd",
    "secret",
    "secret_key",
    "secret_access_key",
    "Token",
    "apikey",
    "api_key",
    "API-key",
]
SAMPLES = {
    "private key": ["-" * 5 + f"BEGIN {kind}PRIVATE KEY" + "-" * 5 for kind in ("", "RSA ")],
    "cloud key": ["AKIA" + "Z7" * 8, "ASIA" + "Z7" * 8, "AIza" + "z" * 35],
    "access token": [start + TAIL for start in TOKENS],
    "API key": [start + TAIL for start in ("sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_")],
    "web token": [f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}"],
    "password in a URL": [f"db://me:{TAIL}@host"],
    "authorization header": [
        f"{start} {TAIL}" for start in ("Bearer", "Authorization: Basic", "authorization: token")
    ],
    "assigned secret": [f"{name}{sign}{TAIL}" for name in NAMES for sign in ("=", ": ")],
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_form_of_a_secret_is_found(kind):
    for text in SAMPLES[kind]:
        assert kind in [secret.kind for secret in find_secrets(text)], text
