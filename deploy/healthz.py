"""The gateway's health check. Usage: python -m deploy.healthz HOST:PORT"""

import ssl
import sys

import httpx2

from videoevolve.settings import load_settings

if __name__ == "__main__":
    tls = load_settings().tls
    url = f"{'https' if tls.certificate else 'http'}://{sys.argv[1]}/healthz"
    httpx2.get(url, verify=ssl.create_default_context(cafile=tls.authority), trust_env=False).raise_for_status()
