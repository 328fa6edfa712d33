"""Turns a generator into a test decorator of the kind that the suite calls a preparer."""

import contextlib
import functools
import inspect


def preparer(prepare):
    """Makes a decorator factory from `prepare(prepared, **options)`.

    `prepare` gets the arguments that outer decorators have made, and yields those that it adds. The
    test runs while it is suspended.
    """
    prepare = contextlib.contextmanager(prepare)

    def with_options(*arguments, **options):
        def decorate(test):
            def run(*instance, **prepared):
                with prepare(prepared, *arguments, **options) as added:
                    test(*instance, **_taken_by(test, prepared | added))

            async def run_async(*instance, **prepared):
                with prepare(prepared, *arguments, **options) as added:
                    await test(*instance, **_taken_by(test, prepared | added))

            wrapper = functools.wraps(test)(run_async if inspect.iscoroutinefunction(test) else run)
            wrapper.__signature__ = _without_prepared_parameters(inspect.signature(test))
            wrapper.uses_server = True
            return wrapper

        return decorate

    return with_options


def _taken_by(test, arguments):
    parameters = inspect.signature(test).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return arguments
    return {name: value for name, value in arguments.items() if name in parameters}


def _without_prepared_parameters(signature):
    """Hides what preparers supply from pytest, which would look for fixtures of those names."""
    kept = [p for name, p in signature.parameters.items() if not name.startswith("servicebus_")]
    return signature.replace(parameters=kept)
