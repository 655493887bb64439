"""Use an installed Oddsmith from outside its checkout: the main job, the networks and the page."""

import json
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

COMMAND = str(Path(sys.executable).with_name("oddsmith"))
CHECKOUT = Path(__file__).parent.parent


def oddsmith(*arguments: str) -> str:
    return subprocess.check_output([COMMAND, *arguments], text=True)


package = Path(str(files("oddsmith")))
assert CHECKOUT not in package.parents, "this is the checkout, not an install"
assert (package / "py.typed").exists()

beliefs = json.loads(oddsmith("query", "sprinkler", "-e", "wet=yes", "--json"))
assert round(beliefs["posteriors"]["rain"]["yes"], 6) == 0.707928
assert "+58.33" in oddsmith("bet", "--win", "100", "--lose", "150", "--seen", "9/10")
Path("mine.yaml").unlink(missing_ok=True)
oddsmith("new", "mine.yaml")
oddsmith("check", "mine.yaml", *(path.stem for path in CHECKOUT.glob("networks/*.yaml")))
oddsmith("report", "oil_wildcatter", "-o", "report.html")

serving = [COMMAND, "serve", "sprinkler", "--port", "0"]
server = subprocess.Popen(serving, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
try:
    address = next(found[0] for line in server.stdout if (found := re.search(r"http\S+/", line)))
    fetch = build_opener(ProxyHandler({})).open
    assets = re.findall(r'(?:src|href)="/?([^":]+\.(?:js|css))"', fetch(address).read().decode())
    assert assets and all(fetch(address + asset).read() for asset in assets)
    assert "posteriors" in json.load(fetch(address + "api/query", b"{}"))
finally:
    server.terminate()
    server.wait(timeout=60)
print(f"works as installed in {package}")
