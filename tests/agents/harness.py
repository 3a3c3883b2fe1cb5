"""Real Claude Code and real Codex: our own copies from npm, each run with a scratch home and no network."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from . import model

PACKAGES = ["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4"]
SDK = "claude-agent-sdk==0.2.205"
CACHE = Path(__file__).parents[2] / ".venv/agents"
_OWN_ENVIRONMENT = dict(os.environ)  # npm and pip need the user's registry settings, which tests hide
_CODEX_CONFIG = f"""model_provider = "scripted"
check_for_update_on_startup = false
[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:{model.PORT}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
[analytics]
enabled = false
[feedback]
enabled = false
"""
# For each agent: its program under node_modules, its arguments before the prompt, and its transcripts under the home.
_CLAUDE, _CODEX = "@anthropic-ai/claude-code-linux-*/claude", "@openai/codex-linux-*/vendor/*/bin/codex"
AGENTS = {
    "claude-code": (_CLAUDE, ["--allowedTools", "Bash", "-p"], ".claude/projects"),
    "codex": (_CODEX, ["exec", "-s", "workspace-write"], ".codex/sessions"),
    "codex without code mode": (_CODEX, ["exec", "-s", "workspace-write", "-m", "gpt-5.5"], ".codex/sessions"),
}


def missing():
    """The programs that these tests need and this machine lacks."""
    return [name for name in ("npm", "unshare", "ip", "git") if not shutil.which(name)]


def install():
    """The node_modules folder that holds both agents. They are fetched once."""
    done = CACHE / "installed"
    if not done.exists() or done.read_text().split() != PACKAGES:
        CACHE.mkdir(parents=True, exist_ok=True)
        command = ["npm", "install", "--ignore-scripts", "--prefix", CACHE, *PACKAGES]
        subprocess.run(command, env=_OWN_ENVIRONMENT, check=True)
        done.write_text("\n".join(PACKAGES))
    return CACHE / "node_modules"


def install_sdk():
    """The folder that holds the Claude Agent SDK and what it needs, for PYTHONPATH. It is fetched once."""
    folder = CACHE / "sdk"
    done = folder / "installed"
    if not done.exists() or done.read_text() != SDK:
        shutil.rmtree(folder, ignore_errors=True)
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, SDK]
        subprocess.run(command, env=_OWN_ENVIRONMENT, check=True)
        done.write_text(SDK)
    return folder


@dataclass
class Agent:
    """One of AGENTS, set up in `home` to talk to the scripted model and to work in the git repository `project`."""

    name: str
    home: Path
    project: Path

    def __post_init__(self):
        pattern, self.arguments, transcripts = AGENTS[self.name]
        self.program, self.transcripts = next(install().glob(pattern)), self.home / transcripts
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.PORT}",
            "ANTHROPIC_API_KEY": "dummy",
            "SCRIPTED_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        (self.home / ".codex").mkdir(parents=True, exist_ok=True)
        (self.home / ".codex/config.toml").write_text(_CODEX_CONFIG)
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], env=self.environment, check=True)

    def session(self, prompt, *steps, until="true"):
        """Runs one session in which the model takes these steps, and returns the requests that it was sent.

        A step is a shell command or a (tool, input) pair. The model stays up until the command `until` succeeds.
        """
        return self.run([self.program, *self.arguments, prompt], *steps, until=until)

    def run(self, command, *steps, until="true"):
        """Like `session`, for any command that starts the agent."""
        record = self.home / "requests.json"
        unshare = ["unshare", "--net"] if os.geteuid() == 0 else ["unshare", "--net", "--map-root-user"]
        scripted = [sys.executable, model.__file__, json.dumps(steps), record]
        waiting = ["sh", "-c", f'"$@" && until {until}; do sleep 0.2; done', "sh"]
        command = [*unshare, *scripted, *waiting, *command]
        done = subprocess.run(command, cwd=self.project, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{self.name} failed:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
        return json.loads(record.read_text())
