import io
import json
import zipfile
from email.message import EmailMessage

import pypdfium2
import pytest

from mailstencil.models.fields.invoices import read_invoice
from mailstencil.schemas.fields import Fields, Flight, Item, Journey

CII = b"""<?xml version="1.0"?><a:CrossIndustryInvoice xmlns:a="urn:a" xmlns="urn:b">
<a:ExchangedDocument><ID>F-77</ID><TypeCode>380</TypeCode></a:ExchangedDocument><a:SupplyChainTradeTransaction>
<IncludedSupplyChainTradeLineItem><SpecifiedTradeProduct><Name>Ink</Name></SpecifiedTradeProduct>
<D><BilledQuantity>2.0000</BilledQuantity></D><S><LineTotalAmount>50.00</LineTotalAmount></S>
</IncludedSupplyChainTradeLineItem><SellerTradeParty><Name>Encre Vive</Name></SellerTradeParty>
<InvoiceCurrencyCode>EUR</InvoiceCurrencyCode><TaxTotalAmount>10.00</TaxTotalAmount>
<GrandTotalAmount>60.00</GrandTotalAmount><DuePayableAmount>60.00</DuePayableAmount>
</a:SupplyChainTradeTransaction></a:CrossIndustryInvoice>"""
CFDI = """<c:Comprobante xmlns:c="urn:c" Folio="912" Total="116.00" Moneda="MXN" TipoDeComprobante="I" MetodoPago="PUE">
<c:Emisor Nombre="Papelería Sol"/><c:Conceptos><c:Concepto Descripcion="Hojas" Cantidad="1" Importe="100.00">
<c:Impuestos/></c:Concepto></c:Conceptos><c:Impuestos TotalImpuestosTrasladados="16.00"/></c:Comprobante>"""
TRAIN = {
    "relevantDate": "2026-04-03T08:00:00+02:00",
    "boardingPass": {
        "transitType": "PKTransitTypeTrain",
        "primaryFields": [{"key": "a", "value": "Bern"}, {"key": "b", "value": "Thun"}],
        "auxiliaryFields": [{"key": "departureTime", "value": "08:34"}],
    },
}


def carrying(*files, body="Please see the attachment."):
    message = EmailMessage()
    message["From"], message["Date"] = "desk@sender.example", "Mon, 02 Mar 2026 10:00:00 +0000"
    message.set_content(body)
    for file in files:
        message.add_attachment(file, "application", "octet-stream")
    return message.as_bytes()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    return content.getvalue()


def wallet(document, **more):
    return zipped({"pass.json": json.dumps(document)}, **more)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_paid_cfdi(desk, encoding):
    event = desk.take(carrying(CFDI.encode(encoding)))
    fields = event.fields
    assert (fields.merchant, fields.total, fields.currency, fields.tax) == ("Papelería Sol", "116.00", "MXN", "16.00")
    assert (fields.order_ids, event.field_sources["total"]) == (["912"], "attachment")


def test_the_invoice_inside_a_pdf(desk):
    document = pypdfium2.PdfDocument.new()
    document.new_page(100, 100)
    document.new_attachment("factur-x.xml").set_data(CII)
    document.save(file := io.BytesIO())
    fields = desk.take(carrying(file.getvalue())).fields
    assert (fields.total, fields.items) == ("60.00", [Item(name="Ink", quantity=2, amount="50.00")])


def test_a_credit_note_is_a_refund(desk):
    event = desk.take(carrying(CII.replace(b">380<", b">381<")))
    assert (event.kind, event.fields.direction) == ("refund", "in")


def test_xml_with_a_document_type_is_refused():
    assert read_invoice(CII)
    assert not read_invoice(CII.replace(b"?>", b'?><!DOCTYPE a [<!ENTITY e "Ink">]>').replace(b">Ink<", b">&e;<"))
    assert not read_invoice(b"<a>" * 50_000)
    assert not read_invoice(CII + b" " * 1_000_000)


def test_a_bundle_of_passes(desk):
    code = {"barcode": {"message": "M1LEE/MORGAN          EQ8T2KD OSLTOSDY 0372 063Y012A0041 100"}}
    flight = code | {"boardingPass": {"auxiliaryFields": [{"key": "x", "label": "Departs", "value": "1:05 PM"}]}}
    fields = desk.take(carrying(zipped({"1.pkpass": wallet(TRAIN), "2.pkpass": wallet(flight)}))).fields
    assert fields.journeys == [Journey(mode="train", origin="Bern", to="Thun", departs="2026-04-03T08:34:00")]
    assert fields.flights == [Flight(number="DY372", origin="OSL", to="TOS", departs="2026-03-04T13:05:00")]
    assert fields.confirmation_codes == ["Q8T2KD"]


@pytest.mark.parametrize(
    "file",
    [
        wallet(TRAIN | {"padding": " " * 300_000}),
        wallet(TRAIN, method=zipfile.ZIP_BZIP2),
        wallet(TRAIN | {"voided": True}),
        wallet(TRAIN)[:-30],
        wallet({"boardingPass": [3], "eventTicket": "x", "semantics": 1}),
        zipped({"pass.json": "[" * 100_000}),
        zipped({"1.pkpass": zipped({"1.pkpass": wallet(TRAIN)})}),
    ],
    ids=["large", "bzip2", "voided", "cut", "odd", "deep", "nested"],
)
def test_a_pass_that_cannot_be_used_loses_nothing_else(desk, file):
    fields = desk.take(carrying(file, body="Order number: 1001")).fields
    assert (fields.order_ids, fields.journeys) == (["1001"], Fields().journeys)
