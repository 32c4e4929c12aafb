"""Fields from electronic invoices: UBL (Peppol, XRechnung), UN/CEFACT CII (Factur-X, ZUGFeRD) and Mexico's CFDI.

Elements are matched by their local names, so that every version of a format is read alike. A file with a document type
is refused, and so no entity is ever expanded or fetched.
"""

import re
from datetime import date
from typing import NamedTuple

from lxml import etree

from ...schemas.fields import Fields, Item, Kind
from ..values.money import currency_of

LARGEST = 1_000_000  # bytes; an invoice of a hundred lines takes a tenth, and more only with a copy as PDF inside
ITEMS = 100
LONGEST_TEXT = 300
_AMOUNT = re.compile(r"-?([0-9]{1,12}(?:\.[0-9]{1,6})?)")
_CREDIT_NOTES = ("381", "261", "396", "E")  # type codes of UNTDID 1001, and CFDI's "egreso"


class _Format(NamedTuple):
    """Where a format keeps each value: paths from the root, tried in order. `//` is any depth."""

    number: str
    type: str
    seller: str
    total: str
    payable: str
    currency: str
    due: str
    tax: str
    lines: str
    item: tuple[str, str, str]  # name, quantity and amount, from a line


_UBL = _Format(
    number="ID",
    type="InvoiceTypeCode CreditNoteTypeCode",
    seller="AccountingSupplierParty//PartyName/Name AccountingSupplierParty//RegistrationName",
    total="LegalMonetaryTotal/TaxInclusiveAmount LegalMonetaryTotal/PayableAmount",
    payable="LegalMonetaryTotal/PayableAmount",
    currency="DocumentCurrencyCode LegalMonetaryTotal/PayableAmount@currencyID",
    due="DueDate PaymentMeans/PaymentDueDate PaymentTerms/PaymentDueDate",
    tax="TaxTotal/TaxAmount",
    lines="InvoiceLine CreditNoteLine",
    item=("Item/Name Item/Description", "InvoicedQuantity CreditedQuantity", "LineExtensionAmount"),
)
_CII = _Format(
    number="ExchangedDocument/ID HeaderExchangedDocument/ID",
    type="ExchangedDocument/TypeCode HeaderExchangedDocument/TypeCode",
    seller="//SellerTradeParty/Name",
    total="//GrandTotalAmount //DuePayableAmount",
    payable="//DuePayableAmount",
    currency="//InvoiceCurrencyCode",
    due="//SpecifiedTradePaymentTerms/DueDateDateTime/DateTimeString",
    tax="//TaxTotalAmount",
    lines="//IncludedSupplyChainTradeLineItem",
    item=("SpecifiedTradeProduct/Name", "//BilledQuantity", "//LineTotalAmount"),
)
_CFDI = _Format(
    number="@Folio Complemento/TimbreFiscalDigital@UUID",
    type="@TipoDeComprobante",
    seller="Emisor@Nombre",
    total="@Total",
    payable="",
    currency="@Moneda",
    due="",
    tax="Impuestos@TotalImpuestosTrasladados",
    lines="Conceptos/Concepto",
    item=("@Descripcion", "@Cantidad", "@Importe"),
)
_FORMATS = {
    "Invoice": _UBL,
    "CreditNote": _UBL,
    "CrossIndustryInvoice": _CII,
    "CrossIndustryDocument": _CII,
    "Comprobante": _CFDI,
}


def read_invoice(file: bytes) -> tuple[Fields, Kind] | None:
    """The invoice in an XML file, and whether it is a bill, paid already, or a credit. None for any other file."""
    if len(file) > LARGEST:
        return None
    try:
        root = etree.fromstring(file.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        return None
    name = str(root.tag).rpartition("}")[2]
    paths = _FORMATS.get(name)
    if not paths or root.getroottree().docinfo.doctype or not (total := _amount(root, paths.total)):
        return None
    if not float(total):
        return None  # such as a CFDI that only accompanies goods
    number, payable = _text(root, paths.number), _amount(root, paths.payable)
    is_paid = (payable is not None and not float(payable)) or root.get("MetodoPago") == "PUE"
    is_credit = name == "CreditNote" or _text(root, paths.type) in _CREDIT_NOTES
    is_credit |= (_text(root, paths.total) or "").startswith("-")
    fields = Fields(
        merchant=_text(root, paths.seller),
        order_ids=[number] if number else [],
        total=payable if payable and not is_paid else total,
        currency=currency_of(_text(root, paths.currency) or ""),
        due_date=None if is_paid or is_credit else _day(_text(root, paths.due)),
        tax=_amount(root, paths.tax),
    )
    for line in [line for path in paths.lines.split() for line in root.findall(_any_namespace(path))][:ITEMS]:
        if item := _text(line, paths.item[0]):
            count = float(_amount(line, paths.item[1]) or 0)
            quantity = int(count) if count and count.is_integer() else None
            fields.items.append(Item(name=item, quantity=quantity, amount=_amount(line, paths.item[2])))
    return fields, "refund" if is_credit else "payment" if is_paid else "bill"


def _any_namespace(path: str) -> str:
    return ("." if not path or path.startswith("/") else "") + re.sub(r"\w+", r"{*}\g<0>", path)


def _text(element: etree._Element, paths: str) -> str | None:
    for path, _, attribute in (path.partition("@") for path in paths.split()):
        found = element.find(_any_namespace(path))
        if found is not None and (text := found.get(attribute) if attribute else found.text) and text.strip():
            return " ".join(text[:LONGEST_TEXT].split())
    return None


def _amount(element: etree._Element, paths: str) -> str | None:
    match = _AMOUNT.fullmatch(_text(element, paths) or "")
    return match[1] if match else None


def _day(text: str | None) -> str | None:
    try:
        return date.fromisoformat((text or "").replace("-", "")[:8]).isoformat()
    except ValueError:
        return None
