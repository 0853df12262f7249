def job(site, run, folder):
    return {
        "INPUT": site["REFERENCE"],
        "REFERENCE": site["REFERENCE"],
        "OUTPUT": "TEMPORARY_OUTPUT",
    }
