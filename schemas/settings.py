"""The settings of the logic. Each field is also a flag, a MAILSTENCIL_* variable and a TOML key."""

from typing import Annotated

from msgspec import Meta, Struct, structs


class Settings(Struct, frozen=True, kw_only=True):
    """How mail is read, clustered and kept."""

    k: Annotated[
        int, Meta(ge=1, le=1000, description="Keep no text that fewer people received. Use 1 for your own mailbox.")
    ] = 25
    distance: Annotated[int, Meta(ge=0, le=20, description="D: the most edits between a structure and its pivot.")] = 2
    header_recipients: Annotated[
        bool, Meta(description="Take the recipient from Delivered-To or To, which senders can forge.")
    ] = True
    authenticated_only: Annotated[
        bool, Meta(description="Learn only from mail whose sender passed DMARC, DKIM or SPF, and from no forward.")
    ] = False
    journal_mailbox: Annotated[
        str | None, Meta(description="Believe Exchange's journal reports that come to this recipient, and no others.")
    ] = None
    json_mail: Annotated[
        str | None, Meta(description="For mail wrapped in JSON: the field that holds it, as text or base64.")
    ] = None
    json_recipient: Annotated[str | None, Meta(description="The field with its recipient, or an array of them.")] = None
    json_ref: Annotated[str | None, Meta(description="The field with your own id for it.")] = None
    pass_headers: Annotated[
        tuple[str, ...], Meta(description="On Kafka, copy these headers of a raw record to its event's, as in a,b.")
    ] = ()
    max_mail_mb: Annotated[int, Meta(ge=1, description="Refuse mail larger than this many megabytes.")] = 50
    expire_days: Annotated[
        int, Meta(ge=1, description="Drop a template that has not reached k after this many days without mail.")
    ] = 30
    quiet_days: Annotated[int, Meta(ge=1, description="Call a template quiet after this many days without mail.")] = 45
    retire_days: Annotated[
        int, Meta(ge=1, description="Drop a published template after this many days without mail.")
    ] = 400
    domain_templates: Annotated[
        int, Meta(ge=8, le=2000, description="The most templates kept for one sender domain.")
    ] = 500
    partition_templates: Annotated[
        int, Meta(ge=8, description="The most templates kept in one partition, or one state folder.")
    ] = 200_000
    region: Annotated[
        str | None,
        Meta(description="The readers' country, such as CA. It settles a bare $ and 03/04 where the mail does not."),
    ] = None
    own_categories: Annotated[
        tuple[str, ...], Meta(description="Declare a category of your own, so that labels may use it. May be repeated.")
    ] = ()
    closed_categories: Annotated[
        bool, Meta(description="Refuse a label whose category is not built in, trained or in --own-categories.")
    ] = False
    frozen: Annotated[bool, Meta(description="Label mail without learning from it: no state changes.")] = False
    slots: Annotated[
        bool, Meta(description="Add to each event every value that varies in its template, names and addresses too.")
    ] = False

    def __post_init__(self) -> None:
        names = (name.strip() for listed in self.pass_headers for name in listed.split(","))
        structs.force_setattr(self, "pass_headers", tuple(filter(None, names)))
