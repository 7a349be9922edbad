import pytest
import trustme

from melian.sdk.network.client import certificates


@pytest.fixture
def trusted(monkeypatch, tmp_path):
    """An authority that SSL_CERT_FILE names."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    certificates.cache_clear()
    yield authority
    certificates.cache_clear()
