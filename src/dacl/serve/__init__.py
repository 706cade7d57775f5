"""A library over HTTP.

`application` puts the app together. A request passes `guard`, is checked against its type in
`bodies`, and `routes` hands it to one of the `verbs`, in one of the `lanes`. `values` restores what
JSON has no type for. `form` and `model` feed the `page`, and `worker` is a process of `dacl serve`.
"""

from dacl.extras import require

for _module in ("fastapi", "tomli_w", "typer"):
    require(_module, "serve")

from dacl.serve.application import app  # noqa: E402 (a missing extra must be named first)

__all__ = ["app"]
