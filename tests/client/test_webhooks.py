import time

import pytest

from pathotyper.client import verify_webhook
from pathotyper.errors import InputRejected

# The test vector of the Standard Webhooks reference libraries.
SECRET, BODY, SENT = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}', 1614265330
HEADERS = {
    "Webhook-Id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
    "Webhook-Timestamp": str(SENT),
    "Webhook-Signature": "v1,b3RoZXI= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
}


def test_fresh_webhook_passes_only_as_it_was_signed(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: SENT + 10)
    assert verify_webhook(SECRET, HEADERS, BODY) == {"test": 2432232314}
    for headers, body in [
        (HEADERS, BODY + b" "),
        (HEADERS | {"Webhook-Id": "é"}, BODY),
        ({}, BODY),
    ]:
        with pytest.raises(InputRejected, match="signature"):
            verify_webhook(SECRET, headers, body)


def test_old_webhook_is_refused():
    with pytest.raises(InputRejected, match="fresh"):
        verify_webhook(SECRET, HEADERS, BODY)
