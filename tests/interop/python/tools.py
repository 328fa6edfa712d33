"""`az` and Bicep as child processes. Neither sends telemetry or looks for updates."""

import json
import os
import subprocess
from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"


def run(command, environment=None):
    command = [str(part) for part in command]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


def bicep(*arguments):
    ended = run([os.environ["BICEP_BIN"], *arguments])
    assert ended.returncode == 0, ended.stderr


def compiled(name, folder):
    """Compiles one of the templates, and returns the path of its JSON."""
    template = folder / f"{name}.json"
    bicep("build", TEMPLATES / f"{name}.bicep", "--outfile", template)
    return template


class Az:
    """`az`, logged in to one server, with its settings in a folder of its own."""

    def __init__(self, server, folder):
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "AZURE_CONFIG_DIR": str(folder / "azure"),
            "AZURE_CORE_COLLECT_TELEMETRY": "false",
            "AZURE_CORE_CHECK_VERSION": "false",
            "AZURE_CORE_INSTANCE_DISCOVERY": "false",
            "REQUESTS_CA_BUNDLE": server.ca_certificate,
        }
        url = f"https://localhost:{server.port}"
        self(
            f"cloud register --name hearthbus --skip-endpoint-discovery"
            f" --endpoint-resource-manager {url} --endpoint-active-directory {url}"
            f" --endpoint-active-directory-resource-id {url}"
        )
        self("cloud set --name hearthbus")
        self("login --service-principal --username any --password any --tenant any")

    def attempt(self, words, *arguments):
        return run([os.environ["AZ_BIN"], *words.split(), *arguments], self.environment)

    def __call__(self, words, *arguments):
        """Runs a command that must succeed, and returns the JSON that it prints."""
        ended = self.attempt(words, *arguments)
        assert ended.returncode == 0, ended.stderr
        return json.loads(ended.stdout or "null")
