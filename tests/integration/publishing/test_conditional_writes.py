"""A store that ignores the conditions on writes is refused before any page is uploaded."""

import pytest

from forecast import PublishError
from forecast.errors import TransientError
from tests.support.servers import serve_http
from tests.support.stub_deployment import DAYS, StubDeployment, render_stub_site


def create_s3_responder(objects, ignored_header):
    """An in-memory S3 that, like MinIO, has no conditional DELETE."""

    def respond(request, body):
        key, headers = request.path, request.headers
        if "list-type" in key:
            return 200, {}, b"<ListBucketResult></ListBucketResult>"
        if request.command != "PUT":
            if key not in objects:
                return 404, {}, b""
            metadata, content = objects[key]
            body = b"" if request.command == "HEAD" else content
            return 200, metadata | {"Content-Length": len(content)}, body
        etag = objects[key][0]["ETag"] if key in objects else None
        failures = {"If-Match": headers["If-Match"] != etag, "If-None-Match": etag is not None}
        if any(failures[name] for name in failures if name in headers and name != ignored_header):
            return 412, {}, b""
        metadata = {name: value for name, value in headers.items() if "x-amz-meta" in name}
        objects[key] = metadata | {"ETag": f'"{headers["x-amz-meta-forecast-digest"]}"'}, body
        return 200, {"ETag": objects[key][0]["ETag"]}, b""

    return respond


@pytest.fixture
def publish_through(tmp_path, monkeypatch):
    deployment = StubDeployment(tmp_path)
    deployment.save_day(DAYS[0])
    monkeypatch.setattr("forecast.publishing.releases.render_site", render_stub_site)

    def publish_site(respond):
        with serve_http(respond) as url:
            monkeypatch.setenv("AWS_ENDPOINT_URL", url)
            deployment.publish(to="s3://site")

    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return publish_site


@pytest.mark.parametrize("header", ["If-Match", "If-None-Match"])
def test_store_that_ignores_a_condition_is_refused(publish_through, header):
    objects = {}
    with pytest.raises(PublishError, match=f"ignores {header} on PUT") as error:
        publish_through(create_s3_responder(objects, header))
    assert not isinstance(error.value, TransientError)
    assert list(objects) == ["/site/releases.json"]
    assert b"entries" not in objects["/site/releases.json"][1]


def test_store_needs_no_conditional_delete(publish_through):
    objects = {}
    publish_through(create_s3_responder(objects, ignored_header=None))
    assert "/site/index.html" in objects
