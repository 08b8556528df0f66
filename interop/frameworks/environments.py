"""Says how to run a program in a framework's own environment, with its telemetry off."""

from conftest import INTEROP

SETTINGS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "NO_GCE_CHECK": "True",
    "OTEL_SDK_DISABLED": "true",
    "PYTHONPATH": str(INTEROP / "mirror"),
    "PYTHONWARNINGS": "ignore",
}


def program(framework: str, role: str) -> list[str]:
    """Returns the command that runs `ROLE_FRAMEWORK.py` from this folder."""
    settings = [f"{name}={value}" for name, value in SETTINGS.items()]
    python = INTEROP / ".venvs" / framework / "bin/python"
    return ["env", *settings, str(python), str(INTEROP / "frameworks" / f"{role}_{framework}.py")]
