"""A throwaway S3 server on loopback."""

import logging
import os
import threading
from contextlib import contextmanager

import boto3
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

NO_ROOM = b"<Error><Code>InsufficientStorage</Code><Message>No room.</Message></Error>"


@contextmanager
def local_bucket(is_full=lambda: False):
    """Yields the environment variables that point Fairsay at a bucket on it."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    s3 = DomainDispatcherApplication(create_backend_app)

    def application(environ, start_response):
        if environ["REQUEST_METHOD"] == "PUT" and is_full():
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response("507 Insufficient Storage", [("Content-Type", "application/xml")])
            return [NO_ROOM]
        return s3(environ, start_response)

    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    credentials = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    try:
        client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, **credentials)
        client.create_bucket(Bucket="fairsay")
        yield {name.upper(): value for name, value in credentials.items()} | {
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "FAIRSAY_S3_ENDPOINT": endpoint,
            "FAIRSAY_S3_BUCKET": "fairsay",
        }
    finally:
        server.shutdown()
