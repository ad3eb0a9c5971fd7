"""Reading a question into an `Intent`, with a small probe on the hidden states of a frozen sentence encoder."""

from videoevolve.services.embedding.interpreter.interpreter import Interpreter

__all__ = ["Interpreter"]
