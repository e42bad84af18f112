#!/usr/bin/env bash
# packaging/install.sh install|uninstall BUILD PREFIX [DESTDIR], for make, in the repository's root.
#
# All of warpsim goes into one folder, which no loader or linker searches, since it holds a libcudart
# and a libcuda. The rest of the prefix gets relative links into it.
set -euo pipefail
umask 022
unset LD_PRELOAD # after setup_environment it may name the library that is being replaced

action=$1 build=$2 prefix=$3
target=${4-}${prefix%/}
OWN=lib/warpsim
MANIFEST=$OWN/installed-files
MANIFEST_HEADING="warpsim's installed files, format 1"
LINKED_FROM_DOCS=(bench/README.md bench/accuracy_tool/*.csv bench/micro/follows.csv bench/micro/published)

die() {
    printf 'make %s: %s\n' "$action" "$*" >&2
    exit 1
}

copy() { install -D -m "$([[ -x $1 ]] && echo 755 || echo 644)" "$1" "$2"; }
copy_link() { mkdir -p "${2%/*}" && cp -P "$1" "$2"; }
link_to_own() { mkdir -p "${2%/*}" && ln -sr "$target/$OWN/$1" "$2"; }
copy_without_build_folder() { sed '/^WARPSIM_LIB=/s|/build/|/|' "$1" >"$2"; }
# Not a link, since versions of pkg-config disagree on whether to follow one.
copy_for_prefix() { mkdir -p "${2%/*}" && sed '/^prefix=/s|/\.\.$|/warpsim|' "$1" >"$2"; }

files_in() { (cd "$1" && find "${@:2}" ! -type d | sort); }

# Calls $1 HOW SOURCE PATH for each file, where PATH is from the prefix.
each_file() {
    local file how
    while read -r file; do
        if [[ -L $build/$file ]]; then how=copy_link; else how=copy; fi
        "$1" "$how" "$build/$file" "$OWN/$file"
    done < <(files_in "$build" bin lib include share)
    while read -r file; do
        "$1" copy "$file" "$OWN/$file"
    done < <(files_in . LICENSE README.md configs/*/ examples docs/*.md docs/*.png docs/*/ "${LINKED_FROM_DOCS[@]}")
    "$1" copy_without_build_folder setup_environment $OWN/setup_environment

    while read -r file; do
        "$1" link_to_own "$file" "$file"
    done < <(files_in "$build" bin include share lib/libwarpsim.a)
    "$1" link_to_own share/man/man1/warpsim.1 share/man/man1/accel-sim.out.1
    "$1" link_to_own docs share/doc/warpsim/manual
    "$1" copy_for_prefix "$build/lib/pkgconfig/warpsim.pc" lib/pkgconfig/warpsim.pc
}

# Of an earlier installation.
declare -A installed=()

read_manifest() {
    local heading file
    {
        read -r heading || true
        [[ $heading == "$MANIFEST_HEADING" ]] || die "$target/$MANIFEST is damaged, or is from a later version"
        while read -r file; do installed[$file]=1; done
    } <"$target/$MANIFEST"
}

refuse_to_replace() {
    if [[ -z ${installed[$3]-} && (-e $target/$3 || -L $target/$3) ]]; then
        die "$target/$3 is there already, and not from make install; remove it, or choose another PREFIX"
    fi
}

# What the user has added stays.
remove_installed() {
    local files=("${!installed[@]}" "$MANIFEST") folder
    rm -f -- "${files[@]/#/"$target/"}"
    for folder in "$target/$OWN" "$target/share/doc/warpsim"; do
        if [[ -d $folder ]]; then find "$folder" -type d -empty -delete; fi
    done
}

# Listed first, so that an installation which breaks off can be removed or repeated.
install_file() {
    printf '%s\n' "$3" >>"$target/$MANIFEST"
    "$1" "$2" "$target/$3"
}

[[ $prefix == /* ]] || die "PREFIX must be an absolute path, and is '$prefix'"
if [[ $action == uninstall ]]; then
    [[ -e $target/$MANIFEST ]] || die "make install has put nothing in $target/"
    read_manifest
    remove_installed
    echo "Removed warpsim from $target/"
    exit
fi

[[ $prefix != *[:\;]* ]] || die "PREFIX cannot hold ':' or ';', since LD_LIBRARY_PATH cannot"
if [[ -e $target/$MANIFEST ]]; then read_manifest; fi
each_file refuse_to_replace
if [[ -e $target/$MANIFEST ]]; then remove_installed; fi
mkdir -p "$target/$OWN" || die "run it with sudo, or choose a PREFIX of your own"
echo "$MANIFEST_HEADING" >"$target/$MANIFEST"
each_file install_file
echo "Installed $target/bin/warpsim and $target/$OWN/setup_environment"
