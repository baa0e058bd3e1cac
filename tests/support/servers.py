"""Real PostgreSQL, RabbitMQ and S3 servers on loopback, from the programs of `.ci/servers`.

A server keeps its ports and its data across `stop`, `start` and `restart`.
"""

import json
import os
import pwd
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from pathotyper.core.store.s3 import S3Store
from pathotyper.errors import PathotyperError
from pathotyper.server.tasks.broker import Broker

HOST = "127.0.0.1"
_START_S = 180
# Kills the server's process group when our end of its input closes, even if pytest is killed.
_TETHER = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" < /dev/null'
_WEED_PARTS = ("master", "volume", "filer", "s3")
_ports_given = set()


def free_port():
    """A port below those that the system lends to clients, so it stays free over a restart."""
    for port in random.SystemRandom().sample(range(15_000, 32_000), 200):
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port
    raise RuntimeError("no free port")


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self, programs):
        self.programs = Path(programs).resolve()
        self.folder = Path(tempfile.mkdtemp(prefix=f"pathotyper-{type(self).__name__.lower()}-"))
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.environment = {"PATH": f"{self.programs}/bin:{os.defpath}", "HOME": str(self.folder)}
        self.identity = {}
        self._processes = []

    def __enter__(self):
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(kill=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def pid(self):
        return self._processes[-1].pid

    def start(self):
        """Return once the server does real work. A running one is left as it is."""
        if self._processes:
            return
        with (self.folder / "output.log").open("ab") as log:
            for command in self._commands():
                self._processes.append(
                    subprocess.Popen(
                        ["sh", "-c", _TETHER, "sh", *map(str, command)],
                        stdin=subprocess.PIPE,
                        stdout=log,
                        stderr=log,
                        start_new_session=True,
                        **self._launch_options(),
                    )
                )
        deadline = time.monotonic() + _START_S
        while time.monotonic() < deadline and all(p.poll() is None for p in self._processes):
            with suppress(PathotyperError, psycopg.OperationalError):
                self._probe()
                return
            time.sleep(0.1)
        output = (self.folder / "output.log").read_text(errors="replace")
        raise RuntimeError(f"{type(self).__name__} did not start:\n{output[-4000:]}")

    def stop(self, kill=False):
        """Shut down as an operator would or, with `kill`, as a crash would."""
        while self._processes:
            process = self._processes.pop()
            if not kill:
                process.send_signal(self.stop_signal)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            process.stdin.close()

    def restart(self, kill=False):
        self.stop(kill)
        self.start()

    def _launch_options(self):
        return {"cwd": self.folder, "env": self.environment, **self.identity}

    def _run(self, *command, stdin=None):
        done = subprocess.run(
            list(map(str, command)),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=_START_S,
            **self._launch_options(),
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class Postgres(Server):
    stop_signal = signal.SIGINT  # SIGTERM would wait for the clients to leave.

    def fresh_url(self):
        """The URL of a new, empty database."""
        name = "test_" + secrets.token_hex(6)
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def stop(self, kill=False):
        # Its sessions leave the process group, so the nearest to a crash is its own quick exit.
        self.stop_signal = signal.SIGQUIT if kill else signal.SIGINT
        super().stop()

    def _url(self, database):
        return f"postgresql://pathotyper:{self.password}@{HOST}:{self.port}/{database}"

    def _prepare(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-D data -U pathotyper --pwfile password -A scram-sha-256 -E UTF8 --no-sync"
        self._run("initdb", *options.split(), "--no-locale")

    def _commands(self):
        settings = f"listen_addresses={HOST} unix_socket_directories= fsync=off max_connections=200"
        return [["postgres", "-D", "data", "-p", self.port, *(f"--{s}" for s in settings.split())]]

    def _probe(self):
        psycopg.connect(self._url("postgres"), connect_timeout=5).close()


class PgBouncer(Server):
    """A pooler in transaction mode, which forgets a session's state after each transaction."""

    def __init__(self, postgres):
        super().__init__(postgres.programs)
        self.postgres, self.password, self.identity = postgres, postgres.password, postgres.identity

    def fresh_url(self):
        return self._pooled(self.postgres.fresh_url())

    def _pooled(self, url):
        return url.replace(f":{self.postgres.port}/", f":{self.port}/")

    def _prepare(self):
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"pathotyper" "{self.password}"\n')
        settings = f"""listen_addr={HOST} listen_port={self.port} unix_socket_dir= auth_file=users
            auth_type=scram-sha-256 pool_mode=transaction server_reset_query_always=1
            server_round_robin=1 server_login_retry=1 query_wait_timeout=5 server_idle_timeout=10
            max_client_conn=200 log_connections=0 log_disconnections=0"""
        target = f"* = host={HOST} port={self.postgres.port}"
        lines = ["[databases]", target, "[pgbouncer]", *settings.split()]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        (libraries,) = self.programs.glob("pgbouncer/usr/lib/*-linux-gnu")
        self.environment["LD_LIBRARY_PATH"] = str(libraries)

    def _commands(self):
        return [[self.programs / "pgbouncer/usr/sbin/pgbouncer", "pgbouncer.ini"]]

    def _probe(self):
        psycopg.connect(self._pooled(self.postgres._url("postgres")), connect_timeout=5).close()


class RabbitMq(Server):
    def fresh_url(self, withheld=None):
        """The URL of a new, empty virtual host, where the user lacks at most one permission."""
        name = "test_" + secrets.token_hex(6)
        rights = ("configure", "write", "read")
        allowed = ", ".join('<<"">>' if right == withheld else '<<".*">>' for right in rights)
        self.evaluate(
            f'ok = rabbit_vhost:add(<<"{name}">>, <<"tests">>), '
            f'ok = rabbit_auth_backend_internal:set_permissions(<<"pathotyper">>, <<"{name}">>, '
            f'{allowed}, <<"tests">>)'
        )
        return self._url(name)

    def evaluate(self, expression):
        """Run Erlang in the broker, as `rabbitmqctl eval` does but without its seconds of CPU."""
        (erl_call,) = self.programs.glob("lib/erlang/erts-*/bin/erl_call")
        node = ["-address", f"{HOST}:{self._node_port}", "-c", self.password, "-h", "localhost"]
        result = self._run(erl_call, *node, "-e", stdin=expression + ".\n")
        assert result.startswith("{ok,"), result
        return result

    def _url(self, virtual_host):
        return f"amqp://pathotyper:{self.password}@{HOST}:{self.port}/{virtual_host}"

    def _prepare(self):
        self._node_port, self._epmd_port = free_port(), free_port()
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {HOST}:{self.port}\n"
            f"distribution.listener.interface = {HOST}\n"
            f"default_user = pathotyper\ndefault_pass = {self.password}\ndefault_vhost = probe\n"
            "log.console = true\nlog.file = false\n"
        )
        (self.folder / "plugins").write_text("[].\n")
        (self.folder / ".erlang.cookie").touch(0o600)
        (self.folder / ".erlang.cookie").write_text(self.password)
        self.environment |= {
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": str(self._epmd_port),
            # Also reaches the short-lived node that the broker starts to wake epmd.
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_ALLOW_INPUT": "1",  # The script then becomes the server, and takes signals.
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": str(self._node_port),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": (
                "-noinput +S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none "
                # The syslog library opens a socket while the broker boots, though it is unused.
                "-syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}"
            ),
        }

    def _commands(self):
        return [["epmd"], [self.programs / "lib/rabbitmq/sbin/rabbitmq-server"]]

    def _probe(self):
        Broker(self._url("probe")).check()


class ObjectServer(Server):
    stop_signal = signal.SIGKILL  # SeaweedFS's polite stop takes half a minute.
    access_key = "pathotyper"

    def __init__(self, programs):
        super().__init__(programs)
        self.url = f"http://{HOST}:{self.port}"
        self.secret_key = self.password

    def fresh_store(self):
        """A store on a new, empty bucket."""
        store = self.store("test-" + secrets.token_hex(6))
        store.create_bucket()
        return store

    def store(self, bucket):
        return S3Store(self.url, bucket, self.access_key, self.secret_key)

    def _probe(self):
        store = self.store("probe")
        store.create_bucket()
        for _ in range(2):  # A new SeaweedFS holds back only the second write.
            with store.writer("probe") as stream:
                stream.write(bytes(4096))
        store.read("probe")


class MinioServer(ObjectServer):
    def _prepare(self):
        self.environment |= {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",  # or it would ask its makers for news
        }

    def _commands(self):
        return [["minio", "server", "--quiet", "--address", f"{HOST}:{self.port}", "data"]]


class S3Server(ObjectServer):
    """SeaweedFS.

    A start takes 20 s, nearly all idle: the server holds back writes that long.
    """

    def __exit__(self, *_):
        super().__exit__()
        for part in _WEED_PARTS:  # No option moves these.
            port = self._ports[f"{part}.port.grpc"]
            Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock").unlink(missing_ok=True)

    def _prepare(self):
        credentials = [{"accessKey": self.access_key, "secretKey": self.secret_key}]
        identity = {"name": "pathotyper", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        (self.folder / "master.toml").write_text("[master.volume_growth]\ncopy_1 = 1\n")
        (self.folder / "data").mkdir()
        listeners = [f"{part}.port{kind}" for part in _WEED_PARTS for kind in ("", ".grpc")]
        self._ports = {name: free_port() for name in listeners} | {"s3.port": self.port}

    def _commands(self):
        options = self._ports | {
            "dir": "data",
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "master.electionTimeout": "300ms",
            "master.heartbeatInterval": "100ms",
            "volume.max": 2000,  # Each bucket takes its own.
            "volume.preStopSeconds": 0,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        return [["weed", "server", *(f"-{name}={value}" for name, value in options.items())]]


@pytest.fixture(scope="session")
def server_programs():
    folder = os.environ.get("PATHOTYPER_TEST_SERVERS")
    if not folder:
        pytest.skip("PATHOTYPER_TEST_SERVERS is not set")
    return folder


@pytest.fixture(scope="session")
def postgres(server_programs):
    with Postgres(server_programs) as server:
        yield server


@pytest.fixture(scope="session")
def rabbitmq(server_programs):
    with RabbitMq(server_programs) as server:
        yield server


@pytest.fixture(scope="session")
def s3(server_programs):
    with S3Server(server_programs) as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    with PgBouncer(postgres) as server:
        yield server


@pytest.fixture(scope="session")
def minio(server_programs):
    with MinioServer(server_programs) as server:
        yield server
