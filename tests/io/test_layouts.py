"""Each kind of layout, in a made-up file, gives the values meant."""

import pandas as pd
import pytest

from kernelcast.core.errors import InputError
from kernelcast.io.reader import read_table

YEARS, MONTHS = ["2019", "2020", "2021"], ["2019-11", "2019-12", "2020-01"]
QUARTERS = ["2019Q3", "2019Q4", "2020Q1"]
NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905


def one(name, periods):
    return {name: dict(zip(periods, [1.5, 2, 3], strict=True))}


def two(first, second, periods):
    return one(first, periods) | {second: dict(zip(periods, [4, 5, 6], strict=True))}


LAYOUTS = {
    "details above, notes below": (
        """
        Report,Monthly sales
        Rows,3
        Exported,2024-05-01
        month,a,b
        2019-11,1.5,4
        2019-12,2,5

        2020-01,3,6
        Total,6.5,15

        Source: the tills
        2024-05-01
        """,
        two("a", "b", MONTHS),
    ),
    "details as wide as the table": (
        "Series ID,X1\nBase year,2015\n\nDate,sales\n2019,1.5\n2020,2\n2021,3\n",
        one("sales", YEARS),
    ),
    "details directly above": (
        "Source,Tills\nCurrency,EUR\nJahr,Umsatz\n2019,1.5\n2020,2\n2021,3\n",
        one("Umsatz", YEARS),
    ),
    "units under the names": ("year,a,b\n,EUR,Stück\n2019,1.5,4\n2020,2,5\n2021,3,6\n", two("a", "b", YEARS)),
    "dashes under the names": ("year,a,b\n-,-,-\n2019,1.5,4\n2020,2,5\n2021,3,6\n", two("a", "b", YEARS)),
    "groups over the names": (",Values,\nyear,a,b\n2019,1.5,4\n2020,2,5\n2021,3,6\n", two("a", "b", YEARS)),
    "units tell columns apart": (
        "year,tax,tax\n,EUR,%\n2019,1.5,4\n2020,2,5\n2021,3,6\n",
        two("tax / EUR", "tax / %", YEARS),
    ),
    "numbers as names": (
        "date,2001,2002\n2019-11,1.5,4\n2019-12,2,5\n2020-01,3,6\n",
        two("2001", "2002", MONTHS),
    ),
    "no header": ("2019,1.5\n2020,2\n2021,3\n", one("column 2", YEARS)),
    "a header of attributes": (
        """
        ,Turnover ; Food ;,Turnover ; Cafes ;
        Unit,$ Millions,$ Millions
        Series Type,Original,Trend
        Collection Month,1,1
        Series Start,Nov-2019,Nov-2019
        No. Obs,3,3
        Series ID,A1X,A2Y
        Nov-2019,1.5,4
        Dec-2019,2,5
        Jan-2020,3,6
        """,
        two("A1X", "A2Y", MONTHS),
    ),
    "a column of flags": (
        """
        "Libellé";"Indice des prix";"Codes"
        "idBank";"001759970";""
        "Dernière mise à jour";"15/01/2024 08:45";""
        "Période";"";""
        "2020-01";"3";"P"
        "2019-12";"2";"A"
        "2019-11";"1.5";"A"
        """,
        one("Indice des prix", MONTHS),
    ),
    "long, with columns that describe": (
        "STRUCTURE,LAST UPDATE,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG,DECIMALS\n"
        + "".join(
            f"flow,12/03/24 23:00:00,{geo},{quarter},{value},,1\n"
            for geo, values in (("AT", [1.5, 2, 3]), ("NA", [4, 5, 6]))
            for quarter, value in zip(["2019-Q3", "2019-Q4", "2020-Q1"], values, strict=True)
        ),
        two("AT", "NA", QUARTERS),
    ),
    "the header on every page": (
        "Sales\nyear,a,b\n2019,1.5,4\n\nSales\nyear,a,b\n2020,2,5\nPage 2\nyear,a,b\n2021,3,6\n",
        two("a", "b", YEARS),
    ),
    "a table for each region": (
        "North\nyear,a\n2019,1.5\n2020,2\n2021,3\n\nSouth\nyear,a\n2019,4\n2020,5\n2021,6\n",
        two("North", "South", YEARS),
    ),
    "labels written once": (
        "shop,year,a\nN,2019,1.5\n,2020,2\n,2021,3\nN Total,,6.5\nS,2019,4\n,2020,5\n,2021,6\nS Total,,15\n",
        two("N", "S", YEARS),
    ),
    "periods written once": (
        "year,shop,a\n2019,N,1.5\n,S,4\n2020,N,2\n,S,5\n2021,N,3\n,S,6\n",
        two("N", "S", YEARS),
    ),
    "years written once": ("Jahr;Monat;a\n2019;November;1,5\n;Dezember;2\n2020;Januar;3\n", one("a", MONTHS)),
    "a thirteenth month": (
        "year,period,a\n2019,M11,1.5\n2019,M12,2\n2019,M13,9\n2020,M01,3\n",
        one("a", MONTHS),
    ),
    "years head their months": ("period,a\n2019,\nNov,1.5\nDec,2\n2020,\nJan,3\n", one("a", MONTHS)),
    "years with their quarters": ("period,a\n2019,9\nQ3,1.5\nQ4,2\n2020,8\nQ1,3\n", one("a", QUARTERS)),
    "the year on the first only": ("period,a\n2019 Nov,1.5\nDec,2\n2020 Jan,3\n", one("a", MONTHS)),
    "stacked frequencies": (
        "t,a\n2018,7\n2019,8\n2019 Q3,9\n2019 Q4,9\n2020 Q1,9\n2019 NOV,1.5\n2019 DEC,2\n2020 JAN,3\n",
        one("a", MONTHS),
    ),
    "row numbers": (",year,a\n0,2019,1.5\n1,2020,2\n2,2021,3\n", one("a", YEARS)),
    "row names with no header": ('"year","a"\n"1",2019,1.5\n"2",2020,2\n"3",2021,3\n', one("a", YEARS)),
    "across, with flags": (
        "freq,geo\\TIME_PERIOD\t2018 \t2019 \t2020 \t2021 \nA,AT\t: \t1.5 \t2 b\t3 p\nA,BE\t: c\t4 \t5 \t6 \n",
        two("A,AT", "A,BE", YEARS),
    ),
    "across, with columns of flags": (
        """
        Data extracted on 01/02/2024,,,,,,
        Last updated:,31/01/2024,,,,,
        Unit of measure,,Euro,,,,

        TIME,2019,,2020,,2021,
        GEO (Labels),,,,,,
        Austria,1.5,,2,b,3,p
        Belgium,4,,5,,6,p

        Special value,,,,,,
        :,not available,,,,,
        """,
        two("Austria", "Belgium", YEARS),
    ),
    "across, with numbered footnotes": (
        """
        "Prices, monthly 1 2"
        "Table: 18-10"

        "Geography","Canada",,
        "Products 3","November 2019","December 2019","January 2020"
        ,"2002=100",,
        "Food","1.5","2","3"
        "Shelter","4","5","6"

        Footnotes:
        1,"Prices include tax."
        2,"See the guide."
        """,
        two("Food", "Shelter", MONTHS),
    ),
    "across, with a trailing year": (
        "Code\tCountry\tUnits\t2019\t2020\t2021\tEstimates Start After\n"
        "512\tA\tIndex\t1.500\t2.000\t3.000\t2020\n914\tB\tIndex\t4.000\t5.000\t6.000\t2019\n\nDatabase, April\n",
        two("A", "B", YEARS),
    ),
    "across, with brackets": (
        "Name,2019 [YR2019],2020 [YR2020],2021 [YR2021]\nA,1.5,2,3\nB,4,5,6\nC,..,..,..\n",
        two("A", "B", YEARS),
    ),
    "across, with dates": (
        "id,2019-11-01,2019-12-01,2020-01-01\n007,1.5,2,3\n7,4,5,6\n",
        two("007", "7", MONTHS),
    ),
    "across, with day numbers": (
        "x,43739,43770,43800,43831\nA,..,1.5,2,3\nB,..,4,5,6\n",
        two("A", "B", MONTHS),
    ),
    "across, under Estimate": (
        ",Actual,,,Estimate,\nx,2019,2020,2021,2022,2023\nA,1.5,2,3,9,9\n",
        one("A", YEARS),
    ),
    "across, one series": ("2019,2020,2021\n1.5,2,3\n", one("value", YEARS)),
    "across, with estimates": (
        "x,2019,2020,2021,2022 forecast\nA,1.5,2,3,9\nB,4,5,6,9\n",
        two("A", "B", YEARS),
    ),
    "across, years and quarters": (
        "x,2019,2019Q3,2019Q4,2020,2020Q1\nA,9,1.5,2,9,3\nB,9,4,5,9,6\n",
        two("A", "B", QUARTERS),
    ),
    "across, with amounts like years": ("x,2019,2020\nA,1950,2010\n", {"A": {"2019": 1950, "2020": 2010}}),
    "across, with codes like years": (
        "code,2019,2020,2021\n2011,1.5,2,3\n2012,4,5,6\n",
        two("2011", "2012", YEARS),
    ),
    "across, with codes and names": (
        ",,X2019,X2020,X2021\nC1,Food,1.5,2,3\nC2,Rent,4,5,6\n",
        two("Food", "Rent", YEARS),
    ),
    "across, with numbered lines": (
        "Line,,2019,2020,2021\n1,Goods,1.5,2,3\n2,Goods,4,5,6\n3,Other,4,5,6\n",
        two("1 / Goods", "2 / Goods", YEARS) | {"3 / Other": {"2019": 4, "2020": 5, "2021": 6}},
    ),
    "across, continued below": (
        "x,2018,2019\nA,..,1.5\nB,..,4\n\nx,2020,2021\nA,2,3\nB,5,6\n",
        two("A", "B", YEARS),
    ),
    "the period spelled twice": (
        "date,period,a\n2019-11-30,2019Nov,1.5\n2019-12-31,2019Dec,2\n2020-01-31,2020Jan,3\n",
        one("a", MONTHS),
    ),
    "years over months": (
        ";2019;;2020\n;November;Dezember;Januar\nA;1,5;2;3\nB;4;5;6\n",
        two("A", "B", MONTHS),
    ),
    "years over quarters": (
        "Line,,2019,2019,2019,2020\nLine,,Q3,Q4,Year,Q1\n1,A,1.5,2,9,3\n2,B,4,5,9,6\n",
        two("A", "B", QUARTERS),
    ),
    "years over measures": ("shop,2019,,2020,,2021,\n,a,b,a,b,a,b\nN,1.5,4,2,5,3,6\n", two("a", "b", YEARS)),
    "measures over years": (
        ",a,,,b,,\nshop,2019,2020,2021,2019,2020,2021\nN,1.5,2,3,4,5,6\n",
        two("a", "b", YEARS),
    ),
    "accounts in sections": (
        """
        Acme Ltd,,,,
        Profit and Loss,,,,
        ,Nov 2019,Dec 2019,Jan 2020,Total
        Income,,,,
           Other,$1.50,$2.00,$3.00,$6.50
        Expenses,,,,
           Other,4.00,5.00,6.00,15.00

        "Monday, Feb 3, 2020 - Accrual Basis",,,,
        """,
        two("Income", "Expenses", MONTHS),
    ),
    "years by months": (
        f"Series:,CU1\nYears:,2019 to 2020\n\nYear,{','.join(NAMES)},Annual,HALF1\n2019{',' * 11}1.5,2,9,9\n2020,3\n",
        one("value", MONTHS),
    ),
    "years by numbered months": (
        f"year,{','.join(map(str, range(1, 13)))}\n2019{',' * 11}1.5,2\n2020,3{',' * 11}\nTotal,3{',' * 10}1.5,2\n",
        one("value", MONTHS),
    ),
    "fiscal years by months": (
        f"Year,{','.join(NAMES[3:] + NAMES[:3])}\n2018/19{',..' * 12}\n2019/20{',' * 8}1.5,2,3,,\n",
        one("value", MONTHS),
    ),
    "years by quarters, for shops": (
        "shop,year,Q1,Q2,Q3,Q4\nN,2019,,,1.5,2\nN,2020,3,,,\nS,2019,,,4,5\nS,2020,6,,,\n",
        two("N", "S", QUARTERS),
    ),
    "months by years": (
        "month,2019,2020\nJan,,3\n"
        + "".join(f"{name},..,\n" for name in NAMES[1:10])
        + "Nov,1.5,\nDec,2,\nTotal,3.5,3\n",
        one("value", MONTHS),
    ),
    "a dated title that its comma splits": (
        """
        Last revised on January 26, 2023
        item,unit,code,2019,2019,2020
        item,unit,code,Q3,Q4,Q1
        a,t,A,1.5,2,3
        b,t,B,4,5,6
        """,
        two("a", "b", QUARTERS),
    ),
    "a remark under the values": (
        "month,a,flag\n2019-11,1.5,\n2019-12,2,\n2020-01,3,p\n,Revised in May,\n",
        one("a", MONTHS),
    ),
    "sums with no label": ("month,a\n2019-11,1.5\n2019-12,2\n2020-01,3\n,6.5\n", one("a", MONTHS)),
    "a measure before each period": (
        "shop,Sales 2019M11,Sales 2019M12,Sales 2020M01\na,1.5,2,3\nb,4,5,6\n",
        two("a", "b", MONTHS),
    ),
    "a measure before each month's name": (
        "shop,Sales Nov 2019,Sales Dec 2019,Sales Jan 2020\na,1.5,2,3\nb,4,5,6\n",
        two("a", "b", MONTHS),
    ),
    "measures after each period": (
        "shop,2019_a,2019_b,2020_a,2020_b,2021_a,2021_b\nN,1.5,4,2,5,3,6\n",
        two("a", "b", YEARS),
    ),
    "a column that calls rows forecasts": (
        "year,kind,a\n2019,Actual,1.5\n2020,Actual,2\n2021,Actual,3\n2022,Forecast,9\n",
        one("a", YEARS),
    ),
    "a heading over forecasts": ("year,a\n2019,1.5\n2020,2\n2021,3\nForecast,\n2022,9\n", one("a", YEARS)),
    "a heading over the second section only": (
        "year,x\n2019,1.5\n2020,2\n2021,3\nGrowth,\n2019,4\n2020,5\n2021,6\n",
        two("no heading", "Growth", YEARS),
    ),
    "numbered columns": ("year,a,b\n(1),(2),(3)\n2019,1.5,4\n2020,2,5\n2021,3,6\n", two("a", "b", YEARS)),
    "numbered columns of periods": (
        "item,2019,2020,2021\n1,2,3,4\na,1.5,2,3\nb,4,5,6\n",
        two("a", "b", YEARS),
    ),
    "a year in the corner": (
        "Sales 2019,Jan,Feb,Mar\na,1.5,2,3\nb,4,5,6\n",
        two("a", "b", ["2019-01", "2019-02", "2019-03"]),
    ),
    "a part for each year": (
        "2019\nitem,Q1,Q2,Q3,Q4\na,,,1.5,2\nb,,,4,5\n\n2020\nitem,Q1,Q2,Q3,Q4\na,3,,,\nb,6,,,\n",
        two("a", "b", QUARTERS),
    ),
    "the year twice": ("Year Code,Year,a\n2019,2019,1.5\n2020,2020,2\n2021,2021,3\n", one("a", YEARS)),
    "round amounts": ("year;a;b\n2019;1.50;4,- €\n2020;2.-;5,- €\n2021;3.--;6,- €\n", two("a", "b", YEARS)),
    "years spelled by their months": (
        "year,a\nApril 2019 to March 2020,1.5\nApril 2020 to March 2021,2\n",
        {"a": {"April 2019 to March 2020": 1.5, "April 2020 to March 2021": 2}},
    ),
    "aligned by spaces, under a title": (
        "Title:   Sales, net of tax\n\nmonth      a    b\n2019-11  1.5    4\n2019-12    2    5\n2020-01    3    6\n",
        two("a", "b", MONTHS),
    ),
    "a quantity called Q": (
        "month,Q,P\n2019-11,15,4\n2019-12,20,5\n",
        {"Q": {"2019-11": 15, "2019-12": 20}, "P": {"2019-11": 4, "2019-12": 5}},
    ),
    "months of three digits": ("period;a\n011.2019;1,5\n012.2019;2\n001.2020;3\n", one("a", MONTHS)),
    "actuals beside budgets": (
        "year,kind,a\n2019,Actual,1.5\n2020,Actual,2\n2021,Actual,3\n2019,Budget,4\n2020,Budget,5\n2021,Budget,6\n",
        two("Actual", "Budget", YEARS),
    ),
    "a year that is not over": ("year,a\n2019,1.5\n2020,2\n2021,3\n2022 (partial),1\n", one("a", YEARS)),
    "flags after the values": ("year,a\n2019,1.5r\n2020,2 bep\n2021,3 s\n", one("a", YEARS)),
    "values that count up by one": (
        "year,Q1,Q2,Q3,Q4\n2019,1,2,3,4\n2020,5,6,7,8\n",
        {"value": {f"{2019 + n // 4}Q{n % 4 + 1}": n + 1 for n in range(8)}},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(saved, series_of, layout):
    text, expected = LAYOUTS[layout]
    assert series_of(saved(text)) == expected


PLAIN = {
    "only words": "job,town,default\ncook,Ely,yes\nclerk,Rye,no\n",
    "a first case with no numbers": "job,age,income\ncook,,\nclerk,30,5.5\nnurse,40,6.5\ncook,,\n",
    "a first case with words for numbers": "job,age,income\ncook,old,high\nclerk,30,5.5\nnurse,40,6.5\ncook,50,1\n",
    "a case with words for numbers": "job,age,income\nclerk,30,5.5\ncook,old,high\nnurse,40,6.5\ncook,50,1\n",
    "a last case with only an id": "id,age,income\na1,30,5.5\na2,40,6.5\na3,,\n",
    "a case with only an id": "id,born,income\na1,1980,5.5\na2,,\na3,1990,6.5\na4,1970,1.5\n",
    "amounts like years": "id,born,hired,left\na,1980,1981,1982\nb,1990,1991,1992\nc,1970,1999,2003\n",
    "a column for each year": "id,age,debt,2019,2020,default\na,30,1,5,6,0\nb,40,2,7,8,1\n",
    "unknown dates": "opened,income,default\n2020-01-05,5,0\nunknown,6,1\n2020-03-09,7,0\n,8,1\n2021-01-02,9,0\n",
    "sparse labels": "date,holiday,sales\n2020-01-01,New Year,5\n2020-01-02,,6\n2020-01-03,,7\n",
    "drivers' future": "year,tax,gdp\n2019,1,5\n2020,2,6\n2021 forecast,,7\n2022 forecast,,8\n",
    "periods to come": "year,tax\n2019,1\n2020,2\n2021,\n2022,\n",
    "a mistyped period": "month,tax\nJan 2020,1\nFbe 2020,2\nMar 2020,3\nApr 2020,4\nMya 2020,5\n",
    "a word for a number": "year,tax\n2019,1\n2020,about 2\n2021,3\n2022,closed\n",
    "one row": "year,gdp\n2024,5\n",
    "one column": "y\n5\n6\n",
    "numbered columns": "0,1,2\n5,1,7\n3,9,2\n",
}


@pytest.mark.parametrize("cases", [False, True])
@pytest.mark.parametrize("name", PLAIN)
def test_a_plain_table_is_untouched(saved, name, cases):
    path = saved(PLAIN[name])
    expected = pd.read_csv(path, keep_default_na=False, na_values=[""])
    pd.testing.assert_frame_equal(read_table(path, cases=cases), expected, check_dtype=False)


def test_cases_lose_only_titles_totals_and_notes(saved, notes):
    table = read_table(
        saved("Loans\n\njob,age,debt\n,years,EUR\ncook,30,5\nclerk,40,6\nTotal,,11\nMade on Monday\n")
    )
    assert table.to_dict("list") == {"job": ["cook", "clerk"], "age": [30, 40], "debt": [5, 6]}
    assert "'Total' (row 7)" in " ".join(notes)
    assert "'Made on Monday' (row 8)" in " ".join(notes)


def test_cases_are_never_reshaped(saved):
    assert list(read_table(saved("id,2019,2020,2021\na,5,6,7\nb,1,2,3\n"), cases=True)) == ["id", *YEARS]


def test_an_undated_row_that_is_no_sum_is_refused(saved, series_of):
    with pytest.raises(InputError, match="no period"):
        series_of(saved("month,a\n2019-11,1.5\n2019-12,2\n2020-01,3\n,4\n"))


def test_unlike_measures_of_several_years_are_no_series(saved):
    assert read_table(saved("shop,sales 2019,staff 2020,rent 2021\na,1,2,3\nb,4,5,6\n")).shape == (2, 4)


def test_several_tables_need_rows(saved, series_of):
    path = saved(
        "Tax\nyear,a\n2019,1.5\n2020,2\n2021,3\n\nSales\nmonth,b,c\n2019-11,1.5,4\n2019-12,2,5\n2020-01,3,6\n"
    )
    with pytest.raises(InputError, match=r"1:5 \('Tax'\), 7:11 \('Sales'\).*--rows"):
        read_table(path)
    assert series_of(path, rows="1:5") == one("a", YEARS)
    assert series_of(path, rows="7:") == series_of(path, rows="9:11") == two("b", "c", MONTHS)


def test_rows_become_the_columns_asked_for(saved):
    path = saved("item,unit,2019,2020\ntax,EUR,1,2\ngdp,USD,5,6\n")
    table = read_table(path, time="year", values=["Tax", "gdp"])
    assert table.to_dict("list") == {"year": ["2019", "2020"], "tax": [1, 2], "gdp": [5, 6]}
    assert list(read_table(path, text=["item"], values=["sales"])) == ["item", "unit", "period", "sales"]


def test_repeated_names_are_all_kept(saved):
    table = read_table(saved("year,a,a,a (2),period\n2019,1,2,3,4\n2020,1,2,3,4\n"))
    assert table.iloc[0].to_dict() == {"year": 2019, "a": 1, "a (3)": 2, "a (2)": 3, "period": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("year,a\n2019,950\n2020,1,250\n2021,900\n", "Row 3 has 3 fields, but the header has 2"),
        ("year,a\n2019,1,950\n2020,1,250\n", "Row 2 has 3 fields"),
        ('year,shop,a\n2019,"N,1\n2020,N,2\n2021,N,3\n2022,N,4\n', "quote .* row 2 is never closed"),
        ('year,a,shop\n2019,1,N\n2020,2,N\n2021,3,"N\n2022,4,N\n', "quote .* row 4 is never closed"),
        ("year;a\n2019;1.500\n2020;2.750\n", "'1.500' in row 2 .* thousands or decimals"),
        ("year,a,,year,b\n2019,1,,2001,5\n2020,2,,2002,6\n", "side by side"),
        ("x,2019,2020,2020\nA,1,2,3\nB,4,5,6\n", "'2020' heads more than one column"),
        (
            f"year,{','.join(NAMES[6:] + NAMES[:6])}\n2019{',1' * 12}\n2020{',2' * 12}\n",
            "calendar year of each month",
        ),
        ("year,a\n", "no rows of data"),
        ("", "no rows of data"),
        ("<html><table></table></html>", "web page"),
    ],
)
def test_what_is_unclear_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))
