# The guides, and the manual pages. Section 3 is made from the headers' comments, and kiln(7) takes its variables
# from variables.md, which a test holds against the library's table.
dist_doc_DATA += README.md CHANGELOG.md $(wildcard $(srcdir)/doc/*.md $(srcdir)/doc/*.svg)

nodist_man_MANS = doc/man1/kiln.1 doc/man7/kiln.7
EXTRA_DIST += doc/man/kiln.1.in doc/man/kiln.7.in doc/man/variables.awk scripts/reference.awk
CLEANFILES += $(nodist_man_MANS)

reference_headers = $(sort $(addprefix $(srcdir)/include/kiln/,$(notdir $(pkginclude_HEADERS))))
reference_topics = $(basename $(notdir $(reference_headers)))

doc/man1/kiln.1: doc/man/kiln.1.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(fill_in) $(srcdir)/doc/man/kiln.1.in >$@

doc/man7/kiln.7: doc/man/kiln.7.in doc/man/variables.awk doc/variables.md Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(AWK) -f $(srcdir)/doc/man/variables.awk $(srcdir)/doc/variables.md $(srcdir)/doc/man/kiln.7.in | \
	$(fill_in) -e 's|@TOPICS[@]|$(foreach topic,$(reference_topics),\\fBkiln\\-$(topic)\\fR(3),)|' -e 's|,\.$$|.|' >$@

# One page stands for all of the folder.
doc/man3/kiln-array.3: scripts/reference.awk $(reference_headers) Makefile
	$(AM_V_GEN)rm -rf $(@D) && $(MKDIR_P) $(@D) && \
	$(AWK) -v folder=$(@D) -v version=$(VERSION) -f $(srcdir)/scripts/reference.awk $(reference_headers) || \
	{ rm -f $@; exit 1; }

all-local: doc/man3/kiln-array.3

install-data-local: install-reference
install-reference: doc/man3/kiln-array.3
	$(MKDIR_P) '$(DESTDIR)$(mandir)/man3'
	$(INSTALL_DATA) doc/man3/*.3 '$(DESTDIR)$(mandir)/man3'

uninstall-local: uninstall-reference
uninstall-reference: doc/man3/kiln-array.3
	for page in doc/man3/*.3; do printf '%s\0' '$(DESTDIR)$(mandir)'/man3/"$${page##*/}"; done | xargs -0 rm -f

clean-local: clean-reference
clean-reference:
	rm -rf doc/man3

.PHONY: install-reference uninstall-reference clean-reference
