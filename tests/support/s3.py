"""A real S3 server: MinIO from conda-forge, which `make setup` installs."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import boto3
import httpx

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class S3Server:
    bucket = "editions"

    def __init__(self, folder, bind="127.0.0.1"):
        self._folder = folder
        self._address = f"{bind}:{free_port()}"
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self._address}",
            "AWS_ACCESS_KEY_ID": "test-access-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret-key",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        program = shutil.which("minio", path=f"{ROOT}/.tools/minio/bin:{os.environ['PATH']}")
        assert program, "MinIO is missing: run `make setup`"
        self.process = subprocess.Popen(
            [program, "server", self._folder, "--address", self._address, "--quiet"],
            env={
                "HOME": str(self._folder.parent),
                "MINIO_UPDATE": "off",
                "MINIO_BROWSER": "off",
                "MINIO_ROOT_USER": self.environment["AWS_ACCESS_KEY_ID"],
                "MINIO_ROOT_PASSWORD": self.environment["AWS_SECRET_ACCESS_KEY"],
            },
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._wait_until_ready()
        client = boto3.client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.environment["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.environment["AWS_SECRET_ACCESS_KEY"],
            region_name="us-east-1",
        )
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket=self.bucket)
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _wait_until_ready(self):
        while self.process.poll() is None:
            try:
                url = f"http://{self._address}/minio/health/cluster"
                if httpx.get(url, trust_env=False).status_code == 200:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        raise RuntimeError("MinIO did not start")
