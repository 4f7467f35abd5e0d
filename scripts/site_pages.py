"""MkDocs hooks that bring the README, the examples and other files outside docs/ into the site.

Pages link to each other as they lie in the repository. In the site, docs/ and the repository's root
are one folder, and a source file or a folder that a page links to gets a page of its own.
"""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

# This matches code as well, so that what looks like a link inside code is left alone.
CODE_OR_LINK = re.compile(r"(`+).*?\1|\]\((?![a-z]+:)(?P<path>[^)#\s]+)", re.DOTALL)
LANGUAGES = {".mjs": "js", ".service": "ini", ".jsonl": "json"}


def on_files(files, config):
    root = Path(config.docs_dir).parent
    pages = [*root.glob("*.md"), *root.glob("examples/README.md"), *root.glob("examples/*/*.md")]
    for page in pages:
        files.append(File.generated(config, uri_of(page, root), abs_src_path=str(page)))

    unread = [(page, page.read_text("utf-8")) for page in (*pages, *root.glob("docs/**/*.md"))]
    while unread:
        page, markdown = unread.pop()
        for match in CODE_OR_LINK.finditer(markdown):
            target = match["path"] and target_of(match["path"], page, root)
            if not target or files.get_file_from_path(uri := uri_of(target, root)):
                continue
            content = listing(target, root) if target.is_dir() else source(target, root)
            file = File.generated(config, uri, content=content, inclusion=InclusionLevel.NOT_IN_NAV)
            file.repository_path = path = target / "README.md" if target.is_dir() else target
            files.append(file)
            unread.append((path, content))
    return files


def on_page_markdown(markdown, page, config, files):
    root = Path(config.docs_dir).parent
    path = getattr(page.file, "repository_path", None) or Path(page.file.abs_src_path)

    def relink(match):
        target = match["path"] and target_of(match["path"], path, root)
        if not target:  # MkDocs reports a link that leads nowhere.
            return match[0]
        return "](" + os.path.relpath(uri_of(target, root), Path(page.file.src_uri).parent)

    return CODE_OR_LINK.sub(relink, markdown)


def on_page_content(html, page, config, files):
    """Mark each terminal session that has a table, so that the style sheet does not wrap it."""
    return re.sub(
        r'class="language-console(?=(?:(?!</div>).)*─)', r"\g<0> has-table", html, flags=re.DOTALL
    )


def target_of(link, page, root):
    """The file or folder in the repository that a page's link leads to, or None."""
    target = Path(os.path.normpath(page.parent / link))
    return target if target.exists() and target.is_relative_to(root) else None


def uri_of(path, root):
    """Where a file or folder of the repository lies among the site's sources."""
    if path.is_dir():
        path /= "README.md"
    if path.is_relative_to(root / "docs"):
        return path.relative_to(root / "docs").as_posix()
    return path.relative_to(root).as_posix() + ("" if path.suffix == ".md" else ".md")


def listing(folder, root):
    names = sorted(path.name for path in folder.iterdir() if not path.name.startswith((".", "_")))
    return f"# {folder.relative_to(root)}\n\n" + "".join(f"- [{name}]({name})\n" for name in names)


def source(file, root):
    language = LANGUAGES.get(file.suffix) or file.suffix[1:] or "text"
    return f"# {file.relative_to(root)}\n\n````{language}\n{file.read_text('utf-8')}\n````\n"
