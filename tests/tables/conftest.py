import pytest

from c2f_hf.sql.language_tables import TableLanguage
from c2f_hf.tables.catalog import catalog_of
from c2f_hf.tables.database import Database
from tests.tables.support import make_database


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    return make_database(tmp_path_factory.mktemp("shop") / "shop.sqlite")


@pytest.fixture(scope="package")
def catalog(shop):
    return catalog_of(Database(shop))


@pytest.fixture(scope="package")
def language(catalog):
    return TableLanguage().on(catalog.schema)
