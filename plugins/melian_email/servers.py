"""What IMAP and SMTP have in common: verified TLS, the password, and faults in the owner's words."""

import ssl

from melian.sdk import GiveUp, LoginNeeded, RetryLater
from melian.sdk.files.folders import expanded
from melian.sdk.network.client import system_certificates
from melian.sdk.text import shorten
from melian_email.settings import Account


def tls_context(account: Account) -> ssl.SSLContext:
    try:
        return (
            ssl.create_default_context(cafile=expanded(account.ca_file)) if account.ca_file else system_certificates()
        )
    except OSError as error:
        raise GiveUp(f"The ca_file {account.ca_file} is missing, or is not a PEM certificate.") from error


def refused_login(account: Account, host: str) -> LoginNeeded:
    return LoginNeeded(
        f"{host} refused the password for {account.address}. Many providers need an app password. "
        "Run `melian setup email`."
    )


def unreachable(host: str, port: int, error: BaseException) -> RetryLater:
    """Even a bad certificate may pass: a hotel's sign-in page gives one."""
    for cause in (error, error.__cause__):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return RetryLater(
                f"The certificate of {host} is not trusted ({cause.verify_message}), so no password was sent. "
                "For a server of your own, set ca_file."
            )
    why = "it timed out" if isinstance(error, TimeoutError) else getattr(error, "strerror", None) or str(error)
    return RetryLater(f"Cannot talk to {host} on port {port}: {shorten(why, 200)}. Check the network and the settings.")
