"""Where MLflow is. This module does not import it, so asking is quick."""

import os
from pathlib import Path

from whereto.home import home

DEFAULT_PORT = 5000


def local_folder() -> Path:
    """Holds `mlflow.db` and `artifacts/` when no server is configured."""
    folder = home() / "mlflow"
    folder.mkdir(exist_ok=True)
    return folder


def local_database() -> Path:
    return local_folder() / "mlflow.db"


def local_database_uri() -> str:
    return f"sqlite:///{local_database()}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_database_uri()


def ui_address() -> str:
    """Where a browser finds the MLflow UI, for links. Behind a tunnel, set WHERETO_MLFLOW_UI_URL."""
    server = tracking_uri() if tracking_uri().startswith("http") else f"http://127.0.0.1:{DEFAULT_PORT}"
    return (os.environ.get("WHERETO_MLFLOW_UI_URL") or server).rstrip("/")
