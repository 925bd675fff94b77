"""The same scenarios on every CLI. What each must do is read from the manual's table."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.scenarios", f"{__name__}.trial")
