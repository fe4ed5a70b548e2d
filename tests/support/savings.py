"""Spares the tests work that libraries would repeat. It changes nothing that they do."""

from sqlalchemy.util import LRUCache
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import local_script_runner

from slicewise.db import database


def compile_sql_once(patch):
    """Each test has engines of its own, and each would compile the same SQL for its dialect."""
    create_engine, compiled = database.create_engine, LRUCache(2000)
    first = create_engine("sqlite://")
    first.connect().close()  # a dialect learns about SQLite from its first connection
    first.dispose()

    def sharing(*arguments, **options):
        engine = create_engine(*arguments, **options)
        engine.dialect = first.dialect
        engine.update_execution_options(compiled_cache=compiled)
        return engine

    patch.setattr(database, "create_engine", sharing)


def search_for_no_components(patch):
    """We use none, and each AppTest would read every installed package's metadata for them."""
    patch.setattr(BidiComponentManager, "discover_and_register_components", lambda *_, **__: None)


def wait_for_screens_without_polling(patch):
    """AppTest would wake every millisecond, and take the GIL from the screen that it waits for."""
    poll = local_script_runner.require_widgets_deltas

    def wait(runner, timeout):
        runner._script_thread.join(timeout)
        if not runner.script_stopped():
            poll(runner, timeout)

    patch.setattr(local_script_runner, "require_widgets_deltas", wait)
