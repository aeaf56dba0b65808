"""The words that a database reserves, where sqlglot doesn't list them."""

_POSTGRES = """
    all analyse analyze and any array as asc asymmetric authorization binary both case cast
    check collate collation column concurrently constraint create cross current_catalog
    current_date current_role current_schema current_time current_timestamp current_user default
    deferrable desc distinct do else end except false fetch for foreign freeze from full grant
    group having ilike in initially inner intersect into is isnull join lateral leading left
    like limit localtime localtimestamp natural not notnull null offset on only or order outer
    overlaps placing primary references returning right select session_user similar some
    symmetric system_user table tablesample then to trailing true union unique user using
    variadic verbose when where window with"""
_TSQL = """
    add all alter and any as asc authorization backup begin between break browse bulk by cascade
    case check checkpoint close clustered coalesce collate column commit compute constraint
    contains containstable continue convert create cross current current_date current_time
    current_timestamp current_user cursor database dbcc deallocate declare default delete deny
    desc disk distinct distributed double drop dump else end errlvl escape except exec execute
    exists exit external fetch file fillfactor for foreign freetext freetexttable from full
    function goto grant group having holdlock identity identity_insert identitycol if in index
    inner insert intersect into is join key kill left like lineno load merge national nocheck
    nonclustered not null nullif of off offsets on open opendatasource openquery openrowset
    openxml option or order outer over percent pivot plan precision primary print proc procedure
    public raiserror read readtext reconfigure references replication restore restrict return
    revert revoke right rollback rowcount rowguidcol rule save schema select session_user set
    setuser shutdown some statistics system_user table tablesample textsize then to top tran
    transaction trigger truncate try_convert tsequal union unique unpivot update updatetext use
    user values varying view waitfor when where while with writetext"""
_ORACLE = """
    access add all alter and any as asc audit between by char check cluster column comment
    compress connect create current date decimal default delete desc distinct drop else
    exclusive exists file float for from grant group having identified immediate in increment
    index initial insert integer intersect into is level like lock long maxextents minus
    mlslabel mode modify noaudit nocompress not nowait null number of offline on online option
    or order pctfree prior privileges public raw rename resource revoke row rowid rownum rows
    select session set share size smallint start successful synonym sysdate table then to
    trigger uid union unique update user validate values varchar varchar2 view whenever where
    with"""
_SNOWFLAKE = """
    all alter and any as between by case cast check column connect constraint create cross
    current current_date current_time current_timestamp current_user delete distinct drop else
    exists false following for from full grant group having ilike in increment inner insert
    intersect into is join lateral left like localtime localtimestamp minus natural not null of
    on or order qualify regexp revoke right rlike row rows sample select set some start table
    tablesample then to trigger true try_cast union unique update using values when whenever
    where with"""

RESERVED = {
    **dict.fromkeys(["postgres", "redshift", "materialize", "risingwave"], _POSTGRES.split()),
    **dict.fromkeys(["tsql", "fabric"], _TSQL.split()),
    "oracle": _ORACLE.split(),
    "snowflake": _SNOWFLAKE.split(),
    "mysql": ["library"],
}
