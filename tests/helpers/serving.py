"""A running `perfdata view`."""
import http.client
import json
import signal
import subprocess
import urllib.parse

from support import PERFDATA


class Served:
    """It must end well when it is interrupted, which under a sanitizer means without a leak."""

    def __init__(self, *arguments, **options):
        self.process = subprocess.Popen([PERFDATA, "view", *map(str, arguments)], stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, text=True, **options)
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.communicate()
        parts = urllib.parse.urlsplit(self.address)
        self.port, self.root, self.said = parts.port, parts.path, None

    def send(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers)
        return connection

    def get(self, path, method="GET", **headers):
        connection = self.send(path, method, **headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def path(self, topic, **parameters):
        """An underscore in a key is a hyphen, and one at its end is left out."""
        keyed = {key.rstrip("_").replace("_", "-"): value for key, value in parameters.items()}
        return f"{self.root}{topic}?{urllib.parse.urlencode(keyed, doseq=True)}"

    def ask(self, topic, **parameters):
        response = self.get(self.path(topic, **parameters))
        assert response.status == 200, response.text
        return json.loads(response.text)

    def refusal(self, topic, **parameters):
        response = self.get(self.path(topic, **parameters))
        assert response.status >= 400 and response.getheader("Content-Type").startswith("text/plain"), response.text
        return response.text

    def stop(self):
        if self.said is None:
            self.process.send_signal(signal.SIGINT)
            self.said = self.process.communicate(timeout=60)[1]
            assert self.process.returncode == 0, self.said
        return self.said

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def served(*arguments, **options):
    return Served(*arguments, "--no-open", **options)
