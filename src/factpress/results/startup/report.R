# R runs this before any start-up file of the author's, even with --vanilla, since R_TESTS names it.
# It reports what R looks at, in the lines that factpress_report.py describes.
local({
  report <- Sys.getenv("FACTPRESS_REPORT")
  reported <- new.env()
  busy <- FALSE

  tell <- function(kind, names, by_author = FALSE) {
    if (!is.character(names) || busy) return()
    busy <<- TRUE # the calls below are watched too
    on.exit(busy <<- FALSE)
    names <- names[!is.na(names) & nzchar(names) & nchar(names, "bytes") < 4000]
    if (!kind %in% c("variables", "version")) names <- absolute(names)
    names <- names[!names %in% c(.Library, .libPaths())]
    kinds <- rep(kind, length(names))
    for (library in paste0(c(.Library, .libPaths()), "/")) { # a package's DESCRIPTION stands for it
      inside <- startsWith(names, library)
      package <- sub("/.*", "", substring(names[inside], nchar(library) + 1))
      names[inside] <- paste0(library, package, "/DESCRIPTION")
      kinds[inside] <- "installed"
    }
    for (line in paste(kinds, by_author + 0, names, sep = "\t", recycle0 = TRUE)) {
      if (is.null(reported[[line]])) cat(paste0(enc2utf8(line), "\n"), file = report, append = TRUE)
      reported[[line]] <- TRUE
    }
  }

  absolute <- function(paths) {
    paths <- path.expand(paths[!grepl("\n|://|^stdin$", paths, useBytes = TRUE)])
    is_absolute <- grepl("^([A-Za-z]:)?[/\\\\]", paths, useBytes = TRUE)
    paths[!is_absolute] <- paste(getwd(), paths[!is_absolute], sep = "/")
    paths
  }

  redefine <- function(name, value, where) {
    unlockBinding(name, where)
    assign(name, value, where)
    lockBinding(name, where)
  }

  # Makes base R's functions report an argument before they do their work.
  watch <- function(kind, argument, functions) {
    note <- function(names, caller) {
      try(tell(kind, names, identical(topenv(caller), globalenv())), silent = TRUE)
    }
    for (name in functions) {
      watched <- get(name, baseenv())
      first <- bquote({ force(.(argument)); .(note)(.(argument), parent.frame()) })
      body(watched) <- call("{", first, body(watched))
      redefine(name, watched, baseenv())
    }
  }

  tell("version", paste0("R ", R.version$major, ".", R.version$minor))
  own_libraries <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]]
  tell("installed", own_libraries[!dir.exists(own_libraries)])
  tell("files", c(".Rprofile", ".Renviron"))
  tell("installed", c(
    "~/.Rprofile", "~/.Renviron", file.path(R.home("etc"), c("Rprofile.site", "Renviron.site")),
    Sys.getenv(c("R_PROFILE", "R_PROFILE_USER", "R_ENVIRON", "R_ENVIRON_USER")),
    file.path(R.home("library"), "base", "DESCRIPTION")
  ))
  watch("files", quote(description), c("file", "gzfile", "bzfile", "xzfile", "unz"))
  watch("files", quote(c(...)), "file.info")
  watch("exists", quote(c(...)), "file.exists")
  watch("exists", quote(paths), "dir.exists")
  watch("exists", quote(names), "file.access")
  watch("exists", quote(path), "normalizePath")
  below <- quote(c(path, if (recursive) .Internal(list.dirs(path, TRUE, TRUE))))
  watch("folders", below, c("list.files", "dir", "list.dirs"))
  watch("folders", quote(dirname(grep("[*?]", paths, value = TRUE))), "Sys.glob")
  watch("patterns", quote(grep("[*?].*/", paths, value = TRUE)), "Sys.glob")
  watch("variables", quote(x), "Sys.getenv")

  # Unless it is given `digits`, jsonlite rounds to four decimal places, which misprints results.
  setHook(packageEvent("jsonlite", "onLoad"), function(...) {
    jsonlite <- asNamespace("jsonlite")
    to_json <- jsonlite$toJSON
    formals(to_json)$digits <- quote(I(17))
    redefine("toJSON", to_json, jsonlite)
    stream_out <- jsonlite$stream_out
    redefine("stream_out", function(..., digits = I(17)) stream_out(..., digits = digits), jsonlite)
  })
})
