"""Small files in the formats that have a shape of their own. All their values are made up."""

import io
import json
import tarfile
import zipfile

WORDS = [("bilk", "B IH1 L K"), ("dorn", "D AO1 R N"), ("jorvik", "JH AO1 R V IH0 K"), ("tav", "T AE1 V")]
SENTENCES = [("der Hund schläft", "the dog sleeps"), ("Salz & Pfeffer", "salt & pepper"), ("es regnet", "it rains")]
CHAT = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello"), ("user", "Bye"), ("assistant", "Ciao")]


def lines(template, rows):
    return "".join(template.format(*row) + "\n" for row in rows)


def _xml(template):
    return lines(template, [[text.replace("&", "&amp;") for text in row] for row in SENTENCES])


SAMPLES = {
    "a.tmx": '<?xml version="1.0" encoding="UTF-16"?>\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n'
    '<tmx><header srclang="de-DE"/><body>\n'
    + _xml(
        '<tu><tuv xml:lang="EN"><seg><bpt i="1">&lt;b></bpt><hi>{1}</hi></seg></tuv>'
        '<tuv xml:lang="de"><note>x</note><seg>{0}</seg></tuv></tu>'
    )
    + "</body></tmx>",
    "a.xlf": '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2"><file><body><group>\n'
    + _xml(
        "<trans-unit><source><g>{0}</g><x/></source><target>{1}</target><alt-trans><target>x</target></alt-trans></trans-unit>"
    )
    + '<trans-unit><source>neu</source><target state="new">neu</target></trans-unit></group></body></file></xliff>',
    "a.xliff": '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0"><file><unit id="1">\n'
    + _xml("<segment><source>{0}</source><target>{1}</target></segment>")
    + "</unit></file></xliff>",
    "a.po": 'msgid ""\nmsgstr ""\n"Language: en\\n"\n\n#, fuzzy\nmsgid "neu"\nmsgstr "old"\n\n'
    + lines('#: a.c:1\nmsgid ""\n"{0}"\nmsgstr "{1}"\n', SENTENCES),
    "bars.txt": lines("{0} ||| {1}", SENTENCES),
    "a.dict": lines("{0} {1}", WORDS) + "tav(2) T AA1 V # a name\n",
    "map.json": json.dumps({word: [phones] for word, phones in WORDS}),
    "a.conllu": "# text = vom Hund\n1-2\tvom\t_\t_\t_\t_\t_\t_\t_\t_\n1\tvon\tvon\tADP\t_\t_\t3\tcase\t_\t_\n"
    "2\tdem\tder\tDET\t_\tCase=Dat|Number=Sing\t3\tdet\t_\t_\n3\tHunde\tHund\tNOUN\t_\tCase=Dat\t0\troot\t_\t_\n\n",
    "chat.jsonl": json.dumps({"messages": [{"role": role, "content": text} for role, text in CHAT], "label": True}),
    "orders.json": json.dumps(
        [{"instruction": "Reverse it.", "input": "ab", "output": "ba"}, {"instruction": "Say a.", "output": "a"}]
    ),
}


def archive(name, files):
    content = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as opened:
            for path, text in files.items():
                opened.writestr(zipfile.ZipInfo(path), text, zipfile.ZIP_DEFLATED)
    else:
        with tarfile.open(fileobj=content, mode="w:gz") as opened:
            for path, text in files.items():
                member = tarfile.TarInfo(path)
                member.size = len(text.encode())
                opened.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()
