import asyncio

import pytest

from control_room.store.store import Store


@pytest.fixture
def using(tmp_path):
    def use(work):
        async def main():
            store = Store(tmp_path / "room.db", print)
            await store.open()
            try:
                return await work(store)
            finally:
                await store.close()

        return asyncio.run(main())

    return use
