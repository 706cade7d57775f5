# The numbers that a DACL keeps beside each case. Saved files hold them in this order.


cdef enum:
    ARRIVAL  # how many cases had been offered before it
    LATEST_SOLVED  # the id of the latest case that had a solution at that time
    WORTH  # to the forgetting policy
    NOTES
