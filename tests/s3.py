"""A throwaway S3 server on loopback."""

import os
from contextlib import contextmanager

import boto3
from moto.server import ThreadedMotoServer


@contextmanager
def local_bucket():
    """Yields the environment variables that point Fairsay at a bucket on it."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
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
        server.stop()
