# Prints the directories that this Python imports from, other than its installed packages, one per line.
import json
import sys
from importlib.metadata import distributions
from urllib.parse import unquote, urlparse

directories = [entry for entry in sys.path if not entry.startswith(sys.prefix)]
for distribution in distributions():
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        project = unquote(urlparse(origin["url"]).path)
        # If an import hook serves the project, its packages are in its root directory.
        if not any((entry + "/").startswith(project + "/") for entry in directories):
            directories.append(project)
print("\n".join(directories))
