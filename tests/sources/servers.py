"""Debian's Dovecot and Postfix, each on loopback with a folder of its own. Neither can send mail anywhere else."""

import mailbox
import os
import pwd
import shutil
import signal
import smtplib
import socket
import ssl
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from imapclient import IMAPClient

from mailstencil.streams.kafka.broker import free_port
from tests.kafka.fixtures import wait_for
from tests.support import ROOT, program

PASSWORD = "pässword with spaces"


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5):
        return True
    return False


class Server:
    """Both change to users of their own, so they need root, and a folder that those users can enter."""

    def __init__(self, name):
        program(shutil.which(name, path="/usr/sbin") or name)
        if os.geteuid() != 0:
            pytest.skip(f"only root can start {name}")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix=f"{name}-")), free_port()
        self.folder.chmod(0o755)
        self.process = None

    def _start(self, *command):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0)

        def ready():
            assert self.process.poll() is None, self.log
            return listens(self.port)

        wait_for(ready, f"{command[0]} to listen", pause=0.02)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def stop(self):
        """With all its children, so that every connection breaks."""
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not listens(self.port), "the port to be free", pause=0.02)

    def close(self):
        if self.process and self.process.poll() is None:
            self.stop()
        print(self.log[-5000:] if self.process else "")
        shutil.rmtree(self.folder)


class Dovecot(Server):
    """Any user may log in with PASSWORD, or with it as an OAuth token. The certificate is for 127.0.0.1."""

    def __init__(self):
        super().__init__("dovecot")
        folder, self.nobody = self.folder, pwd.getpwnam("nobody")
        self.ca = folder / "cert.pem"
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
        files = ["subjectAltName=IP:127.0.0.1", "-keyout", folder / "key.pem", "-out", self.ca]
        subprocess.run([program("openssl"), *new.split(), *files], check=True, capture_output=True)
        (folder / "dovecot.conf").write_text(f"""
            base_dir = {folder}/run
            state_dir = {folder}/state
            log_path = /dev/stderr
            listen = 127.0.0.1
            protocols = imap
            ssl = required
            ssl_cert = <{self.ca}
            ssl_key = <{folder}/key.pem
            auth_mechanisms = plain xoauth2
            auth_failure_delay = 0
            mail_location = maildir:~/Maildir
            mail_fsync = never
            passdb {{
              driver = passwd-file
              args = username_format=anyone {folder}/passwd
            }}
            userdb {{
              driver = static
              args = uid={self.nobody.pw_uid} gid={self.nobody.pw_gid} home={folder}/home/%u
            }}
            service anvil {{
              unix_listener anvil-auth-penalty {{
                mode = 0
              }}
            }}
            service imap-login {{
              inet_listener imap {{
                port = 0
              }}
              inet_listener imaps {{
                port = {self.port}
              }}
            }}
            namespace inbox {{
              inbox = yes
              mailbox Unwanted {{
                special_use = \\Junk
              }}
            }}
        """)
        (folder / "passwd").write_text(f"anyone:{{PLAIN}}{PASSWORD}\n")

    def start(self):
        self._start("/usr/sbin/dovecot", "-F", "-c", self.folder / "dovecot.conf")

    def fill(self, user, mails):
        """Make an account with these mails in its inbox, and return its address."""
        home = self.folder / "home" / user
        home.mkdir(parents=True)
        mailbox.Maildir(home / "Maildir")
        for number, raw in enumerate(mails):
            (home / "Maildir/new" / f"1.M{number:06}.test").write_bytes(raw)
        for path in (home, *home.rglob("*")):
            os.chown(path, self.nobody.pw_uid, self.nobody.pw_gid)
        return f"imaps://{user}@127.0.0.1:{self.port}"

    def client(self, user):
        """The owner's mail program."""
        client = IMAPClient("127.0.0.1", self.port, ssl_context=ssl.create_default_context(cafile=self.ca))
        client.plain_login(user, PASSWORD)
        return client


class Postfix(Server):
    """Takes mail for example.com, throws it away, and copies it as compose/postfix says. It has no SMTP client."""

    def __init__(self, lmtp_port):
        super().__init__("postfix")
        folder, config = self.folder, self.folder / "etc"
        shutil.copytree(ROOT / "compose/postfix", config)
        copying = (config / "main.cf").read_text().replace(":2003", f":{lmtp_port}")
        own = f"""compatibility_level = 3.6
            queue_directory = {folder}/queue
            data_directory = {folder}/data
            maillog_file = {folder}/log
            maillog_file_prefixes = {folder}
            myhostname = mx.example.com
            mydestination = example.com
            local_recipient_maps =
            alias_maps =
            local_transport = discard:
            default_transport = error:no mail leaves this test
            relay_transport = $default_transport
            inet_interfaces = 127.0.0.1
            inet_protocols = ipv4
            mynetworks = 127.0.0.1/32
            smtpd_peername_lookup = no
            lmtp_dns_support_level = disabled
            in_flow_delay = 0
            lmtp_destination_concurrency_limit = 5
        """
        (config / "main.cf").write_text("".join(f"{line.strip()}\n" for line in own.splitlines()) + copying)
        services = [f"127.0.0.1:{self.port} inet n - n - - smtpd", "qmgr unix n - n 300 1 qmgr"]
        services += ["pickup unix n - n - 1 pickup"]
        services += ["postlog unix-dgram n - n - 1 postlogd", "rewrite unix - - n - - trivial-rewrite"]
        services += [f"{name} unix n - n - 0 {name}" for name in ("cleanup", "flush")]
        services += [f"{name} unix - - n - 0 bounce" for name in ("bounce", "defer", "trace")]
        services += [f"{name} unix - - n - - {name}" for name in ("lmtp", "discard", "error")]
        services += [f"{name} unix - - n - 1 {name}" for name in ("scache", "anvil")]
        (config / "master.cf").write_text(
            "\n".join([*services, "proxymap unix - - n - - proxymap", "retry unix - - n - - error\n"])
        )
        (folder / "queue").mkdir()
        for path in config.iterdir():
            os.utime(path, (0, 0))  # Postfix waits for files that have only just changed

    def start(self):
        config = self.folder / "etc"
        subprocess.run(
            ["/usr/sbin/postfix", "-c", config, "check"], check=True, capture_output=True
        )  # makes the queues
        self._start("/usr/lib/postfix/sbin/master", "-c", config, "-d")

    def send(self, deliveries):
        """Each is the recipients and the mail."""
        with smtplib.SMTP("127.0.0.1", self.port, local_hostname="shop.example") as client:
            for recipients, raw in deliveries:
                assert client.sendmail("mail@shop.example", recipients, raw.replace(b"\n", b"\r\n")) == {}

    def retry(self):
        """Offer the mail that was put off again, as Postfix would after five minutes. Returns how much is queued."""
        subprocess.run(["/usr/sbin/postqueue", "-c", self.folder / "etc", "-f"], check=True)
        return self.queued("incoming", "active", "deferred")

    def queued(self, *names):
        queues = (self.folder / "queue" / name for name in names)
        return sum(len(files) for queue in queues for *_, files in os.walk(queue))
