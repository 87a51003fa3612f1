"""Real servers on loopback: SeaweedFS for S3, and plain HTTP."""

import asyncio
import json
import subprocess
import threading
import uuid
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import pytest
import rattler
from botocore.config import Config
from filelock import FileLock

from forecast.runtime import get_user_cache_directory, s3
from tests.support.sandbox import crawl_site, find_free_port, wait_until

ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key-never-to-be-logged"


def install_seaweed():
    prefix = get_user_cache_directory() / "seaweedfs"

    async def install_packages():
        packages = await rattler.solve(
            ["conda-forge"], ["seaweedfs"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(packages, target_prefix=prefix, show_progress=False)

    with FileLock(get_user_cache_directory() / "seaweedfs.lock"):
        if not (prefix / "bin" / "weed").exists():
            asyncio.run(install_packages())
    return prefix / "bin" / "weed"


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    with start_seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@contextmanager
def start_seaweed(directory):
    """Run an S3 server with the bucket "tests", and yield a client and the port."""
    identity = {
        "name": "test",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin"],
    }
    (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": find_free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    process = subprocess.Popen(
        [
            *(
                install_seaweed(),
                "server",
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                f"-dir={directory}",
            ),
            *(
                "-s3",
                f"-s3.config={directory / 's3.json'}",
                "-s3.port.iceberg=0",
                "-master.telemetry=false",
            ),
            *("-volume.max=200", "-master.volumeSizeLimitMB=64", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ],
        cwd=directory,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    client = boto3.client(
        "s3",
        endpoint_url=f"http://127.0.0.1:{ports['s3.port']}",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        region_name="us-east-1",
        config=Config(request_checksum_calculation="when_required"),
    )

    def is_ready():
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="tests")
            return client.put_object(Bucket="tests", Key="ready", Body=b"yes")
        except Exception:
            return False

    try:
        wait_until(is_ready)
        yield client, ports["s3.port"]
    finally:
        process.kill()
        process.wait()


class BucketClient:
    """Reads and writes the objects under one test's own prefix."""

    def __init__(self, client, port):
        self.client, self.port, self.prefix = client, port, f"{uuid.uuid4().hex}/"
        self.address = f"s3://tests/{self.prefix}"

    def read_object(self, key):
        return self.client.get_object(Bucket="tests", Key=self.prefix + key)["Body"].read()

    def head(self, key):
        return self.client.head_object(Bucket="tests", Key=self.prefix + key)

    def write_object(self, key, content, **settings):
        self.client.put_object(Bucket="tests", Key=self.prefix + key, Body=content, **settings)

    def delete_object(self, key):
        self.client.delete_object(Bucket="tests", Key=self.prefix + key)

    def list(self):
        return [
            key.removeprefix(self.prefix)
            for key in s3.list_etags(self.client, "tests", self.prefix)
        ]

    def crawl(self):
        return crawl_site(self.read_object)


def build_s3_environment(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@pytest.fixture
def bucket(seaweed, monkeypatch):
    client, port = seaweed
    for name, value in build_s3_environment(port).items():
        monkeypatch.setenv(name, value)
    return BucketClient(client, port)


@contextmanager
def serve_http(respond):
    """Yield a server's URL. `respond(request, body)` returns (status, headers, content), or None to drop the connection."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle_request(self):
            reply = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.close_connection = True
            if reply:
                status, headers, content = reply
                self.send_response(status)
                for name, value in (
                    {"Content-Length": len(content)} | headers | {"Connection": "close"}
                ).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = handle_request

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def forward_request(request, body, port):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(request.command, request.path, body, dict(request.headers))
    with connection.getresponse() as reply:
        headers = {k: v for k, v in reply.getheaders() if k != "Transfer-Encoding"}
        return reply.status, headers, reply.read()


@contextmanager
def serve_slow_response(response_prefix, seconds=6):
    """Yield the URL of a server that sends `response_prefix`, and then one byte every 0.1 seconds."""
    closed = threading.Event()

    def respond(request, _):
        with suppress(ConnectionError):
            request.wfile.write(response_prefix)
            for _ in range(10 * seconds):
                if not closed.wait(0.1):
                    request.wfile.write(b"a")

    with serve_http(respond) as url:
        try:
            yield url
        finally:
            closed.set()


def create_file_responder(directory, missing_status=404):
    def respond(request, _):
        file = directory / request.path.partition("?")[0].rpartition("/")[2]
        return (200, {}, file.read_bytes()) if file.exists() else (missing_status, {}, b"")

    return respond
