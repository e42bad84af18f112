#!/usr/bin/env bash
# packaging/deb.sh BUILD FILE packs what is built as a Debian package. Run it in the repository's root.
set -euo pipefail
umask 022

build=$1 package=$2
version=$("$build/bin/warpsim" --version) version=${version#warpsim }
MAINTAINER="The warpsim authors <maintainers@warpsim.example>"

# dpkg-shlibdeps wants the layout of a source package.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/warpsim
own=$root/usr/lib/warpsim
doc=$root/usr/share/doc/warpsim

packaging/install.sh install "$build" /usr "$root" >/dev/null
rm "$own/installed-files" # dpkg has its own list, and `make uninstall` must keep off

mapfile -t binaries < <(find "$own/bin" "$own/lib" -type f -executable -exec grep -lm1 $'^\x7fELF' {} +)
strip --strip-unneeded --remove-section=.comment "${binaries[@]}"
strip --strip-debug --remove-section=.comment --enable-deterministic-archives "$own/lib/libwarpsim.a"
find "$own/lib" -type f -name '*.so*' -exec chmod 644 {} +

# Debian keeps a library's .pc file by architecture.
pkgconfig=$root/usr/lib/x86_64-linux-gnu/pkgconfig
mkdir -p "$pkgconfig"
sed 's|^prefix=.*pcfiledir}|&/..|' "$root/usr/lib/pkgconfig/warpsim.pc" >"$pkgconfig/warpsim.pc"
rm -r "$root/usr/lib/pkgconfig"

man=$root/usr/share/man/man1
rm "$man"/*.1
gzip -9n <"$own/share/man/man1/warpsim.1" >"$man/warpsim.1.gz"
ln -s warpsim.1.gz "$man/accel-sim.out.1.gz"

{
    cat LICENSE
    printf '\nThe warpsim command holds Chart.js, and each page that it writes has that licence.\n'
} >"$doc/copyright"
gzip -9n >"$doc/changelog.gz" <<END
warpsim ($version) unstable; urgency=medium

  * Built from the source of version $version.

 -- $MAINTAINER  $(date -uR -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END

# An MPI meter is loaded only into a program that has that MPI already.
needed=() optional=()
for binary in "${binaries[@]}"; do
    if [[ ${binary##*/} == warpsim_libmpi* ]]; then optional+=("-e$binary"); else needed+=("-e$binary"); fi
done

mkdir "$root/DEBIAN"
sed "s/@MAINTAINER@/$MAINTAINER/" packaging/control >"$work/debian/control"
gzip -dc "$doc/changelog.gz" >"$work/debian/changelog"
(
    cd "$work"
    env -u LD_LIBRARY_PATH dpkg-shlibdeps -dDepends "${needed[@]}" -dSuggests "${optional[@]}"
    dpkg-gencontrol -Pdebian/warpsim
    cd "$root"
    find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
)
dpkg-deb --root-owner-group --build "$root" "$package"
