"""The `hearthbus` program as a child process, and the Config.json that it reads."""

import json
import os
import signal
import subprocess


def hearthbus(*arguments):
    """Runs a command of the program to its end."""
    command = [os.environ["HEARTHBUS_BIN"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)


class Server:
    """`hearthbus serve` on a free loopback port, which it keeps across restarts."""

    def __init__(self, arguments, stderr_path):
        self.arguments = [str(argument) for argument in arguments]
        self.stderr_path = stderr_path
        self.process = None
        self.port = 0

    def start(self):
        command = [os.environ["HEARTHBUS_BIN"], "serve", "--json", "--port", str(self.port)]
        with self.stderr_path.open("a") as stderr:
            self.process = subprocess.Popen(
                command + self.arguments, stdout=subprocess.PIPE, stderr=stderr, text=True
            )
        line = self.process.stdout.readline()
        assert line, f"the server did not start: {self.stderr()}"
        self.ready = json.loads(line)
        self.port = self.ready["port"]
        self.connection_string = self.ready["connection_string"]
        self.ca_certificate = self.ready["ca_certificate"]

    def stop(self, how=signal.SIGTERM):
        """Sends the signal and returns the exit status."""
        process, self.process = self.process, None
        with process:
            process.send_signal(how)
            try:
                return process.wait(timeout=10)
            finally:
                process.kill()

    def restart(self, how=signal.SIGTERM):
        status = self.stop(how)
        assert status == (-how if how == signal.SIGKILL else 0), self.stderr()
        self.start()

    def stderr(self):
        return self.stderr_path.read_text()


def config(queues=(), topics=(), hubs=()):
    buses = [{"Name": "interop", "Queues": list(queues), "Topics": list(topics)}]
    sites = [{"Type": "EventHub", "Name": "interop", "Entities": list(hubs)}]
    return {"UserConfig": {"Namespaces": buses, "NamespaceConfig": sites}}


def queue(name, **properties):
    return {"Name": name, "Properties": properties}


def topic(name, *subscriptions, **properties):
    return {"Name": name, "Properties": properties, "Subscriptions": list(subscriptions)}


def subscription(name, *rules, **properties):
    return {"Name": name, "Properties": properties, "Rules": list(rules)}


def sql_rule(name, expression, action=None):
    properties = {"FilterType": "Sql", "SqlFilter": {"SqlExpression": expression}}
    if action:
        properties["Action"] = {"SqlExpression": action}
    return {"Name": name, "Properties": properties}


def correlation_rule(name, **fields):
    return {"Name": name, "Properties": {"FilterType": "Correlation", "CorrelationFilter": fields}}


def hub(name, partitions, *groups):
    groups = [{"Name": group} for group in groups]
    return {"Name": name, "PartitionCount": partitions, "ConsumerGroups": groups}
