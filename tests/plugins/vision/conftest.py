from tests.plugins.email.servers import mail, mail_provider

__all__ = ["mail", "mail_provider"]
